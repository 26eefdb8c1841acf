"""From the kernels' arrays to `Percept` and `Recall`, for Python to read or alter, and back."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, repeat
from operator import attrgetter
from struct import unpack_from
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import NO_ACTION
from pyre_sim.pyre.choices import LABELS, NO_LABEL, named_choices
from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.percept import ByDirection, Door, Exit, Glimpse, Offset, Percept, Recall, Steps
from pyre_sim.pyre.sense_arrays import (
    MEMORIES,
    NOWHERE,
    RECALLED,
    SENSED,
    TRAIL,
    SenseArrays,
    recalled_array,
    sensed_array,
)
from pyre_sim.world import Memory, Rows

Record = TypeVar("Record", bound=tuple[Any, ...])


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
    number, dx, dy, closed, hot, label = _unpacked("6b", key)
    return Door(number, Offset(dx, dy), bool(closed), bool(hot), "" if label == NO_LABEL else LABELS[label])


@memoised
def _glimpse(key: int) -> Glimpse:
    cell, zone, smoke, burning = _unpacked("4b", key)
    return Glimpse(cell, s.ZONES[zone], s.SMOKE_LEVELS[smoke], bool(burning))


def _named(names: tuple[str, ...], codes: NDArray[np.int64]) -> list[str]:
    return [names[code] for code in codes.tolist()]


def _per_row(make: Callable[[int], Record], lists: NDArray[Any], counts: NDArray[Any]) -> Iterable[tuple[Record, ...]]:
    """The first things of each row's list."""
    longest = counts.max(initial=0)
    if not longest:
        return repeat((), len(counts))
    things = tuple(map(make, lists.view(np.uint64)[:, :longest][np.arange(longest) < counts[:, None]].tolist()))
    return (things[start:end] for start, end in pairwise([0, *counts.cumsum().tolist()]))


def from_columns(kind: type[Record], *columns: Iterable[Any]) -> Iterator[Record]:
    """Skips a named tuple's slow constructor. Records made one at a time never pile up for the garbage collector."""
    return map(tuple.__new__, repeat(kind), zip(*columns, strict=True))


def _percepts(sensed: NDArray[Any]) -> Iterator[Percept]:
    doors = list(_per_row(_door, sensed["doors"], sensed["door_count"]))
    return from_columns(
        Percept,
        _named(s.ZONES, sensed["zone"]),
        _named(s.SMOKE_LEVELS, sensed["smoke"]),
        sensed["health"].tolist(),
        _named(s.WINDS, sensed["wind"]),
        map(_offset, _keys(sensed["flames"])),
        _per_row(_exit, sensed["exits"], sensed["exit_count"]),
        doors,
        (tuple(filter(attrgetter("label"), in_sight)) for in_sight in doors),
        _by_direction(sensed["beside"]),
        _by_direction(sensed["burning_beside"]),
        sensed["alarm"].tolist(),
        sensed["action"].tolist(),
        sensed["result"].tolist(),
        _per_row(_glimpse, sensed["glimpses"], sensed["glimpse_count"]),
        sensed["ending"].tolist(),
        named_choices(sensed["choices"]),
    )


def _recalls(recalled: NDArray[Any]) -> Iterator[Recall]:
    return from_columns(
        Recall,
        map(_trail, _keys(recalled["trail"])),
        _by_direction(recalled["walks"]),
        map(_steps, _keys(recalled["to_unseen"])),
        map(_steps, _keys(recalled["to_exit"])),
        map(_steps, _keys(recalled["round_fire"])),
        _per_row(_exit, recalled["exits"], recalled["exit_count"]),
        map(_offset, _keys(recalled["fire"])),
    )


def perceive(states: NDArray[Any], rows: Rows) -> Iterator[Percept]:
    return _percepts(sensed_array(states, rows))


def recall(states: NDArray[Any], scratch: NDArray[Any], rows: Rows, memory: Memory = "map") -> Iterator[Recall]:
    return _recalls(recalled_array(states, scratch, rows, memory))


def unpack(senses: SenseArrays) -> Iterator[tuple[Percept, Recall | None]]:
    recalls = _recalls(senses.recalled) if senses.memory >= TRAIL else repeat(None)
    return zip(_percepts(senses.sensed), recalls, strict=False)


def _pack_exits(exits: tuple[Exit, ...], out: np.void) -> None:
    out["exit_count"] = len(exits)
    for index, known in enumerate(exits):
        _, x, y = known.name.split("_")
        out["exits"][index] = (int(x), int(y), *known.offset, known.blocked)


def pack_feedback(action: int, result: int, glimpses: tuple[Glimpse, ...]) -> NDArray[Any]:
    """One record of SENSED, with only what came of the last action."""
    sensed = np.zeros(1, SENSED)
    out = sensed[0]
    out["action"], out["result"], out["glimpse_count"] = action, result, len(glimpses)
    for index, (cell, zone, smoke, burning) in enumerate(glimpses):
        out["glimpses"][index] = cell, s.ZONES.index(zone), s.SMOKE_LEVELS.index(smoke), burning
    return sensed


def _pack_percept(percept: Percept) -> NDArray[Any]:
    sensed = pack_feedback(percept.action, percept.result, percept.glimpses)
    out = sensed[0]
    out["zone"] = s.ZONES.index(percept.zone)
    out["smoke"] = s.SMOKE_LEVELS.index(percept.smoke)
    out["wind"] = s.WINDS.index(percept.wind)
    out["health"], out["alarm"], out["ending"] = percept.health, percept.alarm, percept.ending
    out["flames"] = percept.flames or NOWHERE
    out["beside"], out["burning_beside"] = list(percept.beside), list(percept.burning_beside)
    _pack_exits(percept.exits, out)
    out["door_count"] = len(percept.doors)
    for index, (number, offset, closed, hot, label) in enumerate(percept.doors):
        out["doors"][index] = (number, *offset, closed, hot, LABELS.index(label) if label else NO_LABEL)
    return sensed


def pack(percept: Percept, recall: Recall | None, memory: Memory) -> SenseArrays:
    """A batch of one, so that a prompt can be written from facts that no state holds."""
    recalled = np.zeros(1, RECALLED)
    if recall:
        out = recalled[0]
        out["trail"] = [NO_ACTION] * (s.TRAIL_LENGTH - len(recall.trail)) + list(map(s.DIRECTIONS.index, recall.trail))
        out["walks"] = list(recall.walks)
        out["to_unseen"], out["to_exit"], out["round_fire"] = recall.to_unseen, recall.to_exit, recall.round_fire
        out["fire"] = recall.fire or NOWHERE
        _pack_exits(recall.exits, out)
    return SenseArrays(
        _pack_percept(percept), recalled, [percept.choices], MEMORIES.index(memory if recall else "none")
    )
