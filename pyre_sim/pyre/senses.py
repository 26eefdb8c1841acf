"""Reading percepts and memories off a batch of episodes. Kernels gather the numbers; Python only names them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, repeat
from struct import unpack_from
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pyre_sim.compiled import kernel, rule
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import DOOR_REACH, LOOK, LOOKED, NO_ACTION
from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.paths import recalled_walks
from pyre_sim.pyre.percept import ByDirection, Door, Exit, Glimpse, Offset, Percept, Recall, Steps
from pyre_sim.pyre.scripted import door_index
from pyre_sim.pyre.sight import LOOK_LENGTH
from pyre_sim.world import Memory, Rows

NOWHERE = s.FAR

Record = TypeVar("Record", bound=tuple[Any, ...])


def _small_record(*names: str) -> np.dtype[Any]:
    """Eight bytes, so that Python can take it as one integer. The spare bytes must be zero."""
    return np.dtype({"names": names, "formats": ["i1"] * len(names), "itemsize": 8})


_EXIT = _small_record("x", "y", "dx", "dy", "blocked")
_DOOR = _small_record("number", "dx", "dy", "closed", "hot")
_GLIMPSE = _small_record("cell", "zone", "smoke", "burning")

# Exits, doors and glimpses are each listed in one array for the whole batch. A row notes where its share ends.
_SENSED = np.dtype(
    [
        ("health", "f8"),
        *[(name, "i8") for name in ("zone", "smoke", "wind", "action", "result", "ending")],
        *[(name, "i8") for name in ("exits_end", "doors_end", "in_reach_end", "glimpses_end")],
        ("flames", "i2", (2,)),
        *[(name, "u1", (4,)) for name in ("beside", "burning_beside")],
        ("alarm", "?"),
    ],
    align=True,
)
_RECALLED = np.dtype(
    [
        ("exits_end", "i8"),
        *[(name, "i2", (4,)) for name in ("to_unseen", "to_exit", "round_fire")],
        ("fire", "i2", (2,)),
        ("walks", "u1", (4,)),
        ("trail", "i1", (s.TRAIL_LENGTH,)),
    ],
    align=True,
)


@rule
def offset_to(state: s.State, at: int) -> tuple[int, int]:
    return at % state.stride - state.at % state.stride, at // state.stride - state.at // state.stride


@rule
def nearer(state: s.State, best: int, at: int) -> int:
    """Ties go to the first in reading order."""
    if best == NOWHERE:
        return at
    return at if (s.manhattan(state, at, state.at), at) < (s.manhattan(state, best, state.at), best) else best


@rule
def note_place(state: s.State, at: int, offset: Any) -> None:
    offset[0], offset[1] = (NOWHERE, NOWHERE) if at == NOWHERE else offset_to(state, at)


@rule
def note_exit(state: s.State, at: int, fire: int, out: Any) -> None:
    out.x, out.y = at % state.stride - 1, at // state.stride - 1
    out.dx, out.dy = offset_to(state, at)
    out.blocked = fire >= s.BLOCKS_EXIT


@rule
def note_door(state: s.State, at: int, out: Any) -> None:
    out.number = door_index(state, at) + 1
    out.dx, out.dy = offset_to(state, at)
    out.closed = state.cell[at] == s.CLOSED_DOOR
    out.hot = state.fire[at] > s.KINDLED


@rule
def list_glimpses(state: s.State, glimpses: Any, count: int) -> int:
    """Adds the cells of a look to the `count` that are listed, and returns the new count."""
    at = state.at
    for _ in range(LOOK_LENGTH):
        at = s.neighbours(state, at)[state.action - LOOK]
        out = glimpses[count]
        out.cell, out.zone = state.cell[at], state.zone[at]
        out.smoke, out.burning = s.smoke_level(state.smoke[at]), state.fire[at] >= s.BURNING
        count += 1
        if state.cell[at] == s.WALL:
            break
    return count


@kernel
def sense_all(states: Any, rows: Any, sensed: Any, exits: Any, doors: Any, in_reach: Any, glimpses: Any) -> None:
    exit_count = door_count = in_reach_count = glimpse_count = 0
    for index, row in enumerate(rows):
        state, out = states[row], sensed[index]
        out.zone, out.smoke, out.wind = state.zone[state.at], s.smoke_level(state.smoke[state.at]), state.wind
        out.health, out.action, out.result, out.ending = state.health, state.action, state.result, state.ending
        alarm = False
        for at in range(len(state.fire)):
            alarm |= state.fire[at] >= s.BURNING
        out.alarm = alarm
        for direction, at in enumerate(s.neighbours(state, state.at)):
            out.beside[direction], out.burning_beside[direction] = state.cell[at], state.fire[at] >= s.BURNING
        flames = NOWHERE
        for at in state.in_sight[: state.sight_count]:
            if state.fire[at] >= s.BURNING:
                flames = nearer(state, flames, at)
            if state.cell[at] == s.EXIT:
                note_exit(state, at, state.fire[at], exits[exit_count])
                exit_count += 1
            elif state.cell[at] in (s.OPEN_DOOR, s.CLOSED_DOOR):
                note_door(state, at, doors[door_count])
                if 0 < s.manhattan(state, at, state.at) <= DOOR_REACH:
                    in_reach[in_reach_count] = doors[door_count]
                    in_reach_count += 1
                door_count += 1
        note_place(state, flames, out.flames)
        if state.result == LOOKED:
            glimpse_count = list_glimpses(state, glimpses, glimpse_count)
        out.exits_end, out.doors_end = exit_count, door_count
        out.in_reach_end, out.glimpses_end = in_reach_count, glimpse_count


@kernel
def recall_all(states: Any, scratches: Any, rows: Any, routes: bool, recalled: Any, exits: Any) -> None:
    exit_count, scratch = 0, scratches[0]
    for index, row in enumerate(rows):
        state, out = states[row], recalled[index]
        to_unseen, to_exit = recalled_walks(state, scratch, s.UNSEEN), recalled_walks(state, scratch, s.EXIT)
        round_fire = recalled_walks(state, scratch, s.UNSEEN, s.BURNING) if routes else (s.FAR, s.FAR, s.FAR, s.FAR)
        for direction, at in enumerate(s.neighbours(state, state.at)):
            out.walks[direction], out.round_fire[direction] = state.walks[at], round_fire[direction]
            out.to_unseen[direction], out.to_exit[direction] = to_unseen[direction], to_exit[direction]
        for move in range(s.TRAIL_LENGTH):
            out.trail[move] = state.trail[move]
        scratch.mark[:] = True
        for at in state.in_sight[: state.sight_count]:
            scratch.mark[at] = False
        fire = NOWHERE
        for at in range(s.grid_size(state)):
            if state.recalled_fire[at] >= s.BURNING and scratch.mark[at]:
                fire = nearer(state, fire, at)
            if state.recalled_cell[at] == s.EXIT and scratch.mark[at]:
                note_exit(state, at, state.recalled_fire[at], exits[exit_count])
                exit_count += 1
        note_place(state, fire, out.fire)
        out.exits_end = exit_count


def _keys(rows: NDArray[Any]) -> list[int]:
    """Each row's bytes as one integer, which is quick to look up. Only a new one needs unpacking."""
    return rows.view(f"u{rows.itemsize * rows.shape[1]}").ravel().tolist()


def _unpacked(layout: str, key: int) -> tuple[int, ...]:
    return unpack_from(f"<{layout}", key.to_bytes(8, "little"))


def _by_direction(rows: NDArray[np.uint8]) -> list[ByDirection]:
    return rows.view("V4").ravel().tolist()


@memoised
def _offset(key: int) -> Offset | None:
    dx, dy = _unpacked("2h", key)
    return None if dx == NOWHERE else Offset(dx, dy)


@memoised
def _steps(key: int) -> Steps:
    return _unpacked("4h", key)


@memoised
def _trail(key: int) -> tuple[str, ...]:
    return tuple(s.DIRECTIONS[move] for move in _unpacked(f"{s.TRAIL_LENGTH}b", key) if move != NO_ACTION)


@memoised
def _exit(key: int) -> Exit:
    x, y, dx, dy, blocked = _unpacked("5b", key)
    return Exit(f"exit_{x}_{y}", Offset(dx, dy), bool(blocked))


@memoised
def _door(key: int) -> Door:
    number, dx, dy, closed, hot = _unpacked("5b", key)
    return Door(number, Offset(dx, dy), bool(closed), bool(hot))


@memoised
def _glimpse(key: int) -> Glimpse:
    cell, zone, smoke, burning = _unpacked("4b", key)
    return Glimpse(cell, s.ZONES[zone], s.SMOKE_LEVELS[smoke], bool(burning))


def _named(names: tuple[str, ...], codes: NDArray[np.int64]) -> list[str]:
    return [names[code] for code in codes.tolist()]


def _per_row(make: Callable[[int], Record], listed: NDArray[Any], ends: NDArray[Any]) -> Iterable[tuple[Record, ...]]:
    """Deals out the things that a kernel listed for the whole batch."""
    bounds = [0, *ends.tolist()]
    if not bounds[-1]:
        return repeat((), len(ends))
    things = tuple(map(make, listed[: bounds[-1]].view(np.uint64).tolist()))
    return (things[start:end] for start, end in pairwise(bounds))


def _from_columns(kind: type[Record], *columns: Iterable[Any]) -> Iterator[Record]:
    """Skips a named tuple's slow constructor. Records made one at a time never pile up for the garbage collector."""
    return map(tuple.__new__, repeat(kind), zip(*columns, strict=True))


def perceive(states: NDArray[Any], rows: Rows) -> Iterator[Percept]:
    sensed, most = np.empty(len(rows), _SENSED), len(rows) * s.MAX_IN_SIGHT
    exits, doors, in_reach = np.zeros(most, _EXIT), np.zeros(most, _DOOR), np.zeros(most, _DOOR)
    glimpses = np.zeros(len(rows) * LOOK_LENGTH, _GLIMPSE)
    sense_all(states, rows, sensed, exits, doors, in_reach, glimpses)
    return _from_columns(
        Percept,
        _named(s.ZONES, sensed["zone"]),
        _named(s.SMOKE_LEVELS, sensed["smoke"]),
        sensed["health"].tolist(),
        _named(s.WINDS, sensed["wind"]),
        map(_offset, _keys(sensed["flames"])),
        _per_row(_exit, exits, sensed["exits_end"]),
        _per_row(_door, doors, sensed["doors_end"]),
        _per_row(_door, in_reach, sensed["in_reach_end"]),
        _by_direction(sensed["beside"]),
        _by_direction(sensed["burning_beside"]),
        sensed["alarm"].tolist(),
        sensed["action"].tolist(),
        sensed["result"].tolist(),
        _per_row(_glimpse, glimpses, sensed["glimpses_end"]),
        sensed["ending"].tolist(),
    )


def recall(states: NDArray[Any], scratch: NDArray[Any], rows: Rows, memory: Memory = "map") -> Iterator[Recall]:
    recalled, exits = np.empty(len(rows), _RECALLED), np.zeros(len(rows) * s.MAX_EXITS, _EXIT)
    recall_all(states, scratch, rows, memory == "routes", recalled, exits)
    return _from_columns(
        Recall,
        map(_trail, _keys(recalled["trail"])),
        _by_direction(recalled["walks"]),
        map(_steps, _keys(recalled["to_unseen"])),
        map(_steps, _keys(recalled["to_exit"])),
        map(_steps, _keys(recalled["round_fire"])),
        _per_row(_exit, exits, recalled["exits_end"]),
        map(_offset, _keys(recalled["fire"])),
    )
