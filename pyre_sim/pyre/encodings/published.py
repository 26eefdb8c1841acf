"""The encoder and the shaping of Pyre's published PPO. Both read the true map, so the encoding is privileged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.compiled import kernel, rule
from pyre_sim.errors import UsageError
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import DOOR_REACH, MOVE, WAIT, door_action
from pyre_sim.pyre.observation import FIRST_MOVE_NONE, true_bearings
from pyre_sim.pyre.scripted import door_index
from pyre_sim.world import Encoded, Encoding, Ending, Rows

SIDE, DOORS = 24, 16
FIRE, SMOKE, IN_SIGHT, AGENT, CELL_SIZE = range(6, 11)
"""After one channel for each kind of cell."""
SCALARS_AT = SIDE * SIDE * CELL_SIZE
WIND_AT = SCALARS_AT + 17
DIFFICULTY_AT = WIND_AT + 5
FIRST_MOVE_AT = DIFFICULTY_AT + 4
DIFFICULTIES = {"easy": 0, "medium": 1, "hard_fixed": 2, "hard": 3, "extreme": 3}
# Normalisers: the value at which each feature reaches 1.
LONG_WALK, MANY_EXITS, MANY_FIRES = 2 * SIDE, 4, 5

OPEN_SLOTS = 5
CLOSE_SLOTS = OPEN_SLOTS + DOORS
ACTIONS = (
    *range(MOVE, MOVE + 4),
    WAIT,
    *(door_action(door, close) for close in (False, True) for door in range(DOORS)),
)

RECENT_CELLS = 12
WAIT_PENALTY, FIRE_PENALTY, LOOP_PENALTY = 0.05, 0.15, 0.20
WARM = 30
"""An intensity of 0.15."""
PULL, PULL_LOST_PER_CELL = 0.25, 0.04

ENCODING = Encoding("published", FIRST_MOVE_AT + 4, len(ACTIONS), frames=4, privileged=True, notes=RECENT_CELLS)
SUCCESS, DEATH = Ending.SUCCESS.value, Ending.DEATH.value


@rule
def nearest_exit(state: s.State) -> tuple[int, int, int]:
    """dx, dy and their Manhattan length, which is FAR once every exit has burnt out."""
    dx, dy, least = 0, 0, s.FAR
    for at in state.exits[: state.exit_count]:
        if state.cell[at] == s.EXIT and s.manhattan(state, at, state.at) < least:
            dx, dy = at % state.stride - state.at % state.stride, at // state.stride - state.at // state.stride
            least = abs(dx) + abs(dy)
    return dx, dy, least


@rule
def note_sight(state: s.State, out: Any) -> None:
    for at in state.in_sight[: state.sight_count]:
        start = ((at // state.stride - 1) * SIDE + at % state.stride - 1) * CELL_SIZE
        out[start + state.cell[at]] = out[start + IN_SIGHT] = 1
        out[start + FIRE], out[start + SMOKE] = state.fire[at] / s.FULL_FIRE, state.smoke[at]
        out[start + AGENT] = at == state.at


@rule
def note_scalars(state: s.State, distance: int, out: Any) -> None:
    unblocked = 0
    for at in state.exits[: state.exit_count]:
        unblocked += state.cell[at] == s.EXIT and state.fire[at] < s.BLOCKS_EXIT
    dx, dy, straight = nearest_exit(state)
    scalars = (
        state.health / s.FULL_HEALTH,
        state.steps / state.max_steps,
        state.spread,
        state.humidity,
        (state.at % state.stride - 1) / (SIDE - 1),
        (state.at // state.stride - 1) / (SIDE - 1),
        distance / LONG_WALK,
        unblocked / MANY_EXITS,
        state.sight_count / s.MAX_IN_SIGHT,
        state.sources / MANY_FIRES,
        s.smoke_level(state.smoke[state.at]) / (len(s.SMOKE_LEVELS) - 1),
        1.0 * (state.ending != DEATH),
        1.0 * (state.ending == SUCCESS),
        dx / (SIDE - 1),
        dy / (SIDE - 1),
        straight / LONG_WALK,
        # The published count is 17 and its list has 16, so one stays 0.
        0.0,
    )
    for index, value in enumerate(scalars):
        out[SCALARS_AT + index] = min(1.0, value)


@rule
def note_mask(state: s.State, mask: Any) -> None:
    for direction, beside in enumerate(s.neighbours(state, state.at)):
        mask[direction] = not s.is_solid(state.cell[beside]) and state.cell[beside] != s.CLOSED_DOOR
    mask[4] = True
    for at in state.in_sight[1 : state.sight_count]:
        if state.cell[at] in (s.OPEN_DOOR, s.CLOSED_DOOR) and s.manhattan(state, at, state.at) <= DOOR_REACH:
            door = door_index(state, at)
            if door < DOORS:
                mask[(OPEN_SLOTS if state.cell[at] == s.CLOSED_DOOR else CLOSE_SLOTS) + door] = True


@kernel
def encode_all(states: Any, scratches: Any, rows: Any, observations: Any, masks: Any) -> None:
    for index, row in enumerate(rows):
        state, out = states[row], observations[index]
        distance, first_move, _ = true_bearings(states, scratches, row)
        note_sight(state, out)
        note_scalars(state, distance, out)
        for direction in range(4):
            along = s.DX[direction] * s.WIND_DX[state.wind] + s.DY[direction] * s.WIND_DY[state.wind]
            out[WIND_AT + direction] = along > 0
        out[WIND_AT + 4] = state.wind == s.CALM
        if first_move != FIRST_MOVE_NONE:
            out[FIRST_MOVE_AT + first_move] = 1
        note_mask(state, masks[index])


def encode(states: NDArray[Any], scratch: NDArray[Any], rows: Rows, levels: Sequence[str], out: Encoded) -> None:
    """`out` starts as zeros. A scenario sets none of the difficulties."""
    if (side := max(states[name][rows].max(initial=0) for name in ("width", "height"))) > SIDE:
        raise UsageError(f"the published encoding holds buildings of up to {SIDE} cells a side, and this has {side}")
    encode_all(states, scratch, rows, out.observations, out.masks)
    out.actions[:] = ACTIONS
    columns = np.array([DIFFICULTIES.get(name, -1) for name in levels])[states["level"][rows]]
    out.observations[:, DIFFICULTY_AT:FIRST_MOVE_AT] = columns[:, None] == np.arange(4)


@kernel
def shape_all(states: Any, rows: Any, recent: Any, rewards: Any) -> None:
    """`recent` holds the cells that the latest moves ended on. It starts as zeros, which name a border cell."""
    for index, row in enumerate(rows):
        state, cells = states[row], recent[index]
        rewards[index] = -WAIT_PENALTY * (state.action == WAIT)
        if not MOVE <= state.action < WAIT:
            continue
        warm = looped = False
        for beside in s.neighbours(state, state.at):
            warm |= state.fire[beside] > WARM
        for age in range(RECENT_CELLS):
            looped |= cells[age] == state.at
            cells[age] = cells[age + 1] if age + 1 < RECENT_CELLS else state.at
        rewards[index] -= FIRE_PENALTY * warm + LOOP_PENALTY * looped
        if state.ending != SUCCESS:
            rewards[index] += max(0.0, PULL - PULL_LOST_PER_CELL * nearest_exit(state)[2])
