"""What the agent sees, and what follows from the map that it remembers."""

import numpy as np
from numpy.typing import NDArray

from pyre_sim.compiled import kernel, rule
from pyre_sim.rescue import state as s
from pyre_sim.rescue.rules import can, is_shut
from pyre_sim.rescue.state import State

POSES = 4 * s.CELLS
"""A pose is `4 * cell + heading`."""


@rule
def along(offset: int, part: int, parts: int) -> int:
    """`offset * part / parts`, to the nearest whole number. A half goes toward the viewer."""
    size = (2 * abs(offset) * part + parts - 1) // (2 * parts)
    return size if offset > 0 else -size


@rule
def is_visible(state: State, dx: int, dy: int) -> bool:
    length, x, y = max(abs(dx), abs(dy)), 0, 0
    for part in range(1, length + 1):
        next_x, next_y = along(dx, part, length), along(dy, part, length)
        # On a straight step one of these two is the cell just left, which is clear.
        one_side, other_side = state.cell + y * s.SIDE + next_x, state.cell + next_y * s.SIDE + x
        if not (s.PASSABLE[state.tile[one_side]] or s.PASSABLE[state.tile[other_side]]):
            return False
        x, y = next_x, next_y
        if part < length and not s.PASSABLE[state.tile[state.cell + y * s.SIDE + x]]:
            return False
    return True


@rule
def look(state: State) -> None:
    for dy in range(-s.SIGHT, s.SIGHT + 1):
        for dx in range(-s.SIGHT, s.SIGHT + 1):
            visible, cell = is_visible(state, dx, dy), state.cell + dy * s.SIDE + dx
            state.in_sight[s.SIGHT + dy, s.SIGHT + dx] = visible
            if visible:
                state.known[cell], state.known_chain[cell] = state.tile[cell], state.chain[cell]


@rule
def can_cross(state: State, cell: int) -> bool:
    """As far as the agent knows. An exit ends the episode, so no way leads across one."""
    tile = state.known[cell]
    if is_shut(tile):
        return state.reading[cell] != s.HOT and (tile == s.CLOSED_DOOR or state.cards[state.known_chain[cell]] > 0)
    return s.PASSABLE[tile] and tile != s.FIRE and tile != s.EXIT


@rule
def is_goal(state: State, goal: int, cell: int) -> bool:
    tile = state.known[cell]
    if goal != s.TO_UNTRIED:
        return tile == (s.PERSON if goal == s.TO_PERSON else s.EXIT)
    if tile == s.LOCKED_CUPBOARD:
        return state.keys[state.known_chain[cell]] > 0
    return (tile == s.UNKNOWN) | (tile == s.KEY) | (tile == s.FULL_CUPBOARD)


@rule
def mark_goals(state: State, goal: int, moves: NDArray[np.uint8], queue: NDArray[np.int64]) -> int:
    """Queues the poses that stand on a goal, or face it if it is a cupboard, and counts them."""
    count = 0
    for cell in range(s.SIDE, s.CELLS - s.SIDE):
        if is_goal(state, goal, cell):
            cupboard = s.LOCKED_CUPBOARD <= state.known[cell] <= s.FULL_CUPBOARD
            for heading in range(4):
                before = cell - s.STRIDES[heading]
                if can_cross(state, before) or s.PASSABLE[state.known[cell]]:
                    pose = 4 * (before if cupboard else cell) + heading
                    if moves[pose]:
                        moves[pose], queue[count] = 0, pose
                        count += 1
    return count


@rule
def search(state: State, goal: int, moves: NDArray[np.uint8], queue: NDArray[np.int64]) -> None:
    """Fills `moves` with the steps and turns from each pose to the nearest goal, searching back from the goals."""
    for pose in range(POSES):
        moves[pose] = s.FAR
    done, count = 0, mark_goals(state, goal, moves, queue)
    while done < count:
        pose = queue[done]
        done += 1
        cell, heading = pose // 4, pose % 4
        for earlier in (pose - 4 * s.STRIDES[heading], 4 * cell + (heading + 1) % 4, 4 * cell + (heading + 3) % 4):
            if moves[earlier] == s.FAR and can_cross(state, earlier // 4):
                moves[earlier], queue[count] = moves[pose] + 1, earlier
                count += 1


@kernel
def survey(state: State) -> None:
    """Works out `possible`, `arrived` and `moves_to`, from perceived fields alone."""
    cell, heading = state.cell, state.heading
    ahead = cell + s.STRIDES[heading]
    for action in range(s.WAIT):
        state.possible[action] = can(state, action, state.known[cell], state.known[ahead], state.known_chain[ahead])
    moves, queue = np.empty(POSES, np.uint8), np.empty(POSES, np.int64)
    poses = (4 * ahead + heading, 4 * cell + (heading + 3) % 4, 4 * cell + (heading + 1) % 4)
    for goal in range(s.GOALS):
        search(state, goal, moves, queue)
        state.arrived[goal] = moves[4 * cell + heading] == 0
        for move in range(s.MOVES):
            state.moves_to[goal, move] = min(moves[poses[move]] + 1, s.FAR)


@kernel
def perceive_all(states: NDArray[np.void]) -> None:
    for row in range(len(states)):
        look(states[row])
        survey(states[row])
