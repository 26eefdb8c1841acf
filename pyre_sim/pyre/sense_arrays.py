"""What each agent of a batch perceives and remembers, as arrays of records that kernels fill and write prompts from.

The fields are those of `Percept` and `Recall`, with codes for names. A list is a fixed array and a count.
"""

from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from pyre_sim.compiled import kernel, rule, source_stamp
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import LOOK, LOOKED
from pyre_sim.pyre.choices import MOST_LISTED, label_doors, list_choices, named_choices
from pyre_sim.pyre.paths import recalled_walks
from pyre_sim.pyre.scripted import door_index
from pyre_sim.pyre.sight import LOOK_LENGTH
from pyre_sim.world import Choice, Memory, Rows

NOWHERE = s.FAR

MEMORIES = get_args(Memory)
TRAIL, MAP, ROUTES = map(MEMORIES.index, ("trail", "map", "routes"))
"""Kernels know a memory by its index. Each holds all that those before it do."""

Sensed = Any
"""One record of SENSED."""
Recalled = Any
"""One record of RECALLED."""


def _small_record(*names: str) -> np.dtype[Any]:
    """Eight bytes, so that Python can take it as one integer. The spare bytes must be zero."""
    return np.dtype({"names": names, "formats": ["i1"] * len(names), "itemsize": 8})


_EXIT = _small_record("x", "y", "dx", "dy", "blocked")
_DOOR = _small_record("number", "dx", "dy", "closed", "hot", "label")
_GLIMPSE = _small_record("cell", "zone", "smoke", "burning")

SENSED = np.dtype(
    [
        ("health", "f8"),
        *[(name, "i8") for name in ("zone", "smoke", "wind", "action", "result", "ending")],
        *[(name, "i8") for name in ("exit_count", "door_count", "glimpse_count")],
        ("flames", "i2", (2,)),
        *[(name, "u1", (4,)) for name in ("beside", "burning_beside")],
        ("alarm", "?"),
        ("choices", "u1", (1 + 2 * MOST_LISTED,)),
        (source_stamp(Path(__file__).parent), "u1"),
        ("glimpses", _GLIMPSE, (LOOK_LENGTH,)),
        ("exits", _EXIT, (s.MAX_EXITS,)),
        ("doors", _DOOR, (s.MAX_IN_SIGHT,)),
    ],
    align=True,
)
RECALLED = np.dtype(
    [
        ("exit_count", "i8"),
        *[(name, "i2", (4,)) for name in ("to_unseen", "to_exit", "round_fire")],
        ("fire", "i2", (2,)),
        ("walks", "u1", (4,)),
        ("trail", "i1", (s.TRAIL_LENGTH,)),
        ("exits", _EXIT, (s.MAX_EXITS,)),
    ],
    align=True,
)


class SenseArrays(NamedTuple):
    """All that a batch of prompts is written from, with a row for each episode."""

    sensed: NDArray[Any]
    recalled: NDArray[Any]
    choices: list[tuple[Choice, ...]]
    memory: int
    """An index in MEMORIES."""

    @property
    def endings(self) -> list[int]:
        return self.sensed["ending"].tolist()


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
def note_glimpses(state: s.State, out: Sensed) -> None:
    at = state.at
    for glimpse in out.glimpses:
        at = s.neighbours(state, at)[state.action - LOOK]
        glimpse.cell, glimpse.zone = state.cell[at], state.zone[at]
        glimpse.smoke, glimpse.burning = s.smoke_level(state.smoke[at]), state.fire[at] >= s.BURNING
        out.glimpse_count += 1
        if state.cell[at] == s.WALL:
            break


@kernel
def sense_all(states: Any, rows: Any, sensed: Any) -> None:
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
                note_exit(state, at, state.fire[at], out.exits[out.exit_count])
                out.exit_count += 1
            elif state.cell[at] in (s.OPEN_DOOR, s.CLOSED_DOOR):
                note_door(state, at, out.doors[out.door_count])
                out.door_count += 1
        note_place(state, flames, out.flames)
        if state.result == LOOKED:
            note_glimpses(state, out)
        doors = out.doors[: out.door_count]
        label_doors(doors)
        list_choices(out.beside, doors, out.choices)


@kernel
def recall_all(states: Any, scratches: Any, rows: Any, routes: bool, recalled: Any) -> None:
    scratch = scratches[0]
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
                note_exit(state, at, state.recalled_fire[at], out.exits[out.exit_count])
                out.exit_count += 1
        note_place(state, fire, out.fire)


def sensed_array(states: NDArray[Any], rows: Rows) -> NDArray[Any]:
    sensed = np.zeros(len(rows), SENSED)
    sense_all(states, rows, sensed)
    return sensed


def recalled_array(states: NDArray[Any], scratch: NDArray[Any], rows: Rows, memory: Memory) -> NDArray[Any]:
    recalled = np.zeros(len(rows), RECALLED)
    if memory != "none":
        recall_all(states, scratch, rows, memory == "routes", recalled)
    return recalled


def sense_arrays(states: NDArray[Any], scratch: NDArray[Any], rows: Rows, memory: Memory) -> SenseArrays:
    sensed = sensed_array(states, rows)
    recalled = recalled_array(states, scratch, rows, memory)
    return SenseArrays(sensed, recalled, named_choices(sensed["choices"]), MEMORIES.index(memory))
