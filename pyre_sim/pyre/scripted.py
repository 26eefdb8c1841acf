"""The scripted policies. All but the oracle read only what the agent has perceived."""

from typing import Any

from pyre_sim.compiled import kernel, rule, uniform
from pyre_sim.pyre.actions import DOOR, DOOR_REACH, MOVE, WAIT, compiled_door_action
from pyre_sim.pyre.draws import POLICY_DRAWS, step_key
from pyre_sim.pyre.paths import open_cell_distance, recalled_walks
from pyre_sim.pyre.state import (
    CLOSED_DOOR,
    EXIT,
    FAR,
    OPEN_DOOR,
    UNSEEN,
    Scratch,
    State,
    is_solid,
    manhattan,
    neighbours,
)

POLICIES = ("wait", "random", "hinted", "explorer", "oracle")
_, RANDOM, HINTED, EXPLORER, ORACLE = range(len(POLICIES))
LISTED_SHARE = 0.7


@rule
def pick(state: State, count: int) -> int:
    return int(uniform(step_key(state, POLICY_DRAWS), 0) * count)


@rule
def list_open_moves(state: State, listed: Any) -> int:
    count = 0
    for direction, beside in enumerate(neighbours(state, state.at)):
        listed[count] = MOVE + direction
        count += ~is_solid(state.cell[beside]) & (state.cell[beside] != CLOSED_DOOR)
    return count


@rule
def door_index(state: State, at: int) -> int:
    index = 0
    while state.doors[index] != at:
        index += 1
    return index


@rule
def list_legal_actions(state: State, listed: Any) -> int:
    count = list_open_moves(state, listed)
    for action in range(WAIT, DOOR):
        listed[count] = action
        count += 1
    for at in state.in_sight[1 : state.sight_count]:
        if state.cell[at] in (OPEN_DOOR, CLOSED_DOOR) and manhattan(state, at, state.at) <= DOOR_REACH:
            listed[count] = compiled_door_action(door_index(state, at), state.cell[at] == OPEN_DOOR)
            count += 1
    return count


@rule
def random_move(state: State, scratch: Scratch) -> int:
    count = list_open_moves(state, scratch.walk)
    return scratch.walk[pick(state, count)] if count else WAIT


@rule
def hinted(state: State, scratch: Scratch) -> int:
    if uniform(step_key(state, POLICY_DRAWS), 1) < LISTED_SHARE:
        return scratch.walk[pick(state, list_legal_actions(state, scratch.walk))]
    return pick(state, DOOR + 2 * state.door_count)


@rule
def take_shortest(state: State, walks: Any) -> int:
    """Goes the first way with the shortest walk, opening a door if one is in the way."""
    shortest = min(walks)
    if shortest >= FAR:
        return WAIT
    direction = 0
    while walks[direction] != shortest:
        direction += 1
    target = neighbours(state, state.at)[direction]
    if state.cell[target] == CLOSED_DOOR:
        return compiled_door_action(door_index(state, target), False)
    return MOVE + direction


@rule
def explorer(state: State, scratch: Scratch) -> int:
    walks = recalled_walks(state, scratch, EXIT)
    if min(walks) >= FAR:
        walks = recalled_walks(state, scratch, UNSEEN)
    return take_shortest(state, walks)


@rule
def oracle(state: State, scratch: Scratch) -> int:
    for direction, beside in enumerate(neighbours(state, state.at)):
        scratch.walk[direction] = open_cell_distance(state, scratch, beside)
    return take_shortest(state, scratch.walk[:4])


@kernel
def act_all(states: Any, scratches: Any, rows: Any, policy: int, actions: Any) -> None:
    scratch = scratches[0]
    for index, row in enumerate(rows):
        state = states[row]
        if policy == RANDOM:
            actions[index] = random_move(state, scratch)
        elif policy == HINTED:
            actions[index] = hinted(state, scratch)
        elif policy == EXPLORER:
            actions[index] = explorer(state, scratch)
        elif policy == ORACLE:
            actions[index] = oracle(state, scratch)
        else:
            actions[index] = WAIT
