"""Action codes, and what each action does to the building."""

from pyre_sim.compiled import rule
from pyre_sim.pyre.state import (
    CLOSED_DOOR,
    OBSTACLE,
    OPEN_DOOR,
    TRAIL_LENGTH,
    WALL,
    State,
    manhattan,
    neighbours,
)

# Codes are MOVE + direction, LOOK + direction, and DOOR + 2 * index, plus 1 to close the door.
NO_ACTION, MOVE, WAIT, LOOK, DOOR = -1, 0, 4, 5, 9
DOOR_REACH = 2
MOST_WALKS = 255

(
    STARTED,
    MOVED,
    HIT_WALL,
    HIT_OBSTACLE,
    HIT_DOOR,
    OPENED,
    CLOSED,
    ALREADY_SO,
    OUT_OF_REACH,
    IN_DOORWAY,
    LOOKED,
    WAITED,
) = range(12)


def door_action(index: int, close: bool) -> int:
    return DOOR + 2 * index + close


def door_of(action: int) -> tuple[int, int]:
    """The door's index, and 1 if the action closes it."""
    return divmod(action - DOOR, 2)


compiled_door_action, compiled_door_of = rule(door_action), rule(door_of)


@rule
def move(state: State, direction: int) -> int:
    target = neighbours(state, state.at)[direction]
    cell = state.cell[target]
    if cell == WALL:
        return HIT_WALL
    if cell == OBSTACLE:
        return HIT_OBSTACLE
    if cell == CLOSED_DOOR:
        return HIT_DOOR
    state.at = target
    state.walks[target] = min(state.walks[target] + 1, MOST_WALKS)
    for index in range(TRAIL_LENGTH - 1):
        state.trail[index] = state.trail[index + 1]
    state.trail[TRAIL_LENGTH - 1] = direction
    return MOVED


@rule
def work_door(state: State, index: int, close: int) -> int:
    # A door that is missing and one that is far away answer alike, so that asking reveals nothing.
    if index >= state.door_count:
        return OUT_OF_REACH
    door = state.doors[index]
    if state.cell[door] == OBSTACLE or manhattan(state, door, state.at) > DOOR_REACH:
        return OUT_OF_REACH
    if door == state.at:
        return IN_DOORWAY
    wanted = CLOSED_DOOR if close else OPEN_DOOR
    if state.cell[door] == wanted:
        return ALREADY_SO
    state.cell[door] = wanted
    return CLOSED if close else OPENED


@rule
def carry_out(state: State, action: int) -> None:
    state.action = action
    if action < WAIT:
        state.result = move(state, action - MOVE)
    elif action == WAIT:
        state.result = WAITED
    elif action < DOOR:
        state.result = LOOKED
    else:
        index, close = compiled_door_of(action)
        state.result = work_door(state, index, close)
