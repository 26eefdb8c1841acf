"""Reading percepts and memories off a batch of episodes. Kernels gather the numbers; Python only names them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.compiled import kernel, rule
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import LOOK, LOOKED, NO_ACTION
from pyre_sim.pyre.paths import recalled_walks
from pyre_sim.pyre.percept import Door, Exit, Glimpse, Offset, Percept, Recall
from pyre_sim.pyre.scripted import door_index
from pyre_sim.pyre.sight import LOOK_LENGTH
from pyre_sim.world import Memory, Rows

NOWHERE = s.FAR

_SENSED = np.dtype(
    [
        ("health", "f8"),
        *[(name, "i8") for name in ("zone", "smoke", "wind", "alarm", "action", "result", "ending")],
        ("flames", "i8", (2,)),
        *[(name, "i8", (4,)) for name in ("beside", "burning_beside")],
    ]
)
_RECALLED = np.dtype(
    [
        ("trail", "i8", (s.TRAIL_LENGTH,)),
        *[(name, "i8", (4,)) for name in ("walks", "to_unseen", "to_exit", "round_fire")],
        ("fire", "i8", (2,)),
    ]
)
_LANDMARK = np.dtype([(name, "i8") for name in ("owner", "cell", "fire", "number", "x", "y", "dx", "dy")])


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
def note_landmark(state: s.State, at: int, cell: int, fire: int, owner: int, landmark: Any) -> None:
    landmark.owner, landmark.cell, landmark.fire = owner, cell, fire
    landmark.number = 0 if landmark.cell == s.EXIT else door_index(state, at) + 1
    landmark.x, landmark.y = at % state.stride - 1, at // state.stride - 1
    landmark.dx, landmark.dy = offset_to(state, at)


@kernel
def sense_all(states: Any, rows: Any, sensed: Any, landmarks: Any) -> int:
    """Returns how many doors and exits it listed."""
    count = 0
    for index, row in enumerate(rows):
        state, out = states[row], sensed[index]
        out.zone, out.smoke, out.wind = state.zone[state.at], s.smoke_level(state.smoke[state.at]), state.wind
        out.health, out.action, out.result, out.ending = state.health, state.action, state.result, state.ending
        out.alarm = state.fire.max() >= s.BURNING
        for direction, at in enumerate(s.neighbours(state, state.at)):
            out.beside[direction], out.burning_beside[direction] = state.cell[at], state.fire[at] >= s.BURNING
        flames = NOWHERE
        for at in state.in_sight[: state.sight_count]:
            if state.fire[at] >= s.BURNING:
                flames = nearer(state, flames, at)
            if state.cell[at] in (s.OPEN_DOOR, s.CLOSED_DOOR, s.EXIT):
                note_landmark(state, at, state.cell[at], state.fire[at], index, landmarks[count])
                count += 1
        note_place(state, flames, out.flames)
    return count


@kernel
def recall_all(states: Any, scratches: Any, rows: Any, routes: bool, recalled: Any, landmarks: Any) -> int:
    """Returns how many exits it listed."""
    count, scratch = 0, scratches[0]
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
                note_landmark(state, at, s.EXIT, state.recalled_fire[at], index, landmarks[count])
                count += 1
        note_place(state, fire, out.fire)
    return count


def _columns(records: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*(records[name].tolist() for name in records.dtype.names or ()), strict=True)


def _offset(place: list[int]) -> Offset | None:
    return None if place[0] == NOWHERE else Offset(*place)


def _doors_and_exits(landmarks: NDArray[Any], owners: int) -> tuple[list[list[Door]], list[list[Exit]]]:
    doors: list[list[Door]] = [[] for _ in range(owners)]
    exits: list[list[Exit]] = [[] for _ in range(owners)]
    for owner, cell, fire, number, x, y, dx, dy in landmarks.tolist():
        if cell == s.EXIT:
            exits[owner].append(Exit(f"exit_{x}_{y}", Offset(dx, dy), fire >= s.BLOCKS_EXIT))
        else:
            doors[owner].append(Door(number, Offset(dx, dy), cell == s.CLOSED_DOOR, fire > s.KINDLED))
    return doors, exits


def _glimpses(state: s.State) -> list[Glimpse]:
    seen = []
    at, stride, direction = int(state["at"]), int(state["stride"]), state["action"] - LOOK
    for _ in range(LOOK_LENGTH):
        at += s.DX[direction] + stride * s.DY[direction]
        smoke = s.SMOKE_LEVELS[sum(float(state["smoke"][at]) >= least for least in s.SMOKE_THRESHOLDS)]
        seen.append(
            Glimpse(int(state["cell"][at]), s.ZONES[state["zone"][at]], smoke, bool(state["fire"][at] >= s.BURNING))
        )
        if state["cell"][at] == s.WALL:
            break
    return seen


def perceive(states: NDArray[Any], rows: Rows) -> list[Percept]:
    sensed, landmarks = np.empty(len(rows), _SENSED), np.empty(len(rows) * s.MAX_IN_SIGHT, _LANDMARK)
    doors, exits = _doors_and_exits(landmarks[: sense_all(states, rows, sensed, landmarks)], len(rows))
    percepts = []
    for index, (health, zone, smoke, wind, alarm, action, result, ending, flames, *beside) in enumerate(
        _columns(sensed)
    ):
        glimpses = _glimpses(states[rows[index]]) if result == LOOKED else []
        place = (s.ZONES[zone], s.SMOKE_LEVELS[smoke], health, s.WINDS[wind], _offset(flames))
        percepts.append(
            Percept._make((*place, exits[index], doors[index], *beside, bool(alarm), action, result, glimpses, ending))
        )
    return percepts


def recall(states: NDArray[Any], scratch: NDArray[Any], rows: Rows, memory: Memory = "map") -> list[Recall]:
    recalled, landmarks = np.empty(len(rows), _RECALLED), np.empty(len(rows) * s.MAX_EXITS, _LANDMARK)
    count = recall_all(states, scratch, rows, memory == "routes", recalled, landmarks)
    _, exits = _doors_and_exits(landmarks[:count], len(rows))
    return [
        Recall._make(([s.DIRECTIONS[move] for move in trail if move != NO_ACTION], *steps, known, _offset(fire)))
        for (trail, *steps, fire), known in zip(_columns(recalled), exits, strict=True)
    ]
