"""Walking distances: on the true map for the rubrics, and on the remembered map for the agent."""

from typing import Any

import numpy as np

from pyre_sim.compiled import rule
from pyre_sim.pyre.state import (
    BLOCKS_EXIT,
    EXIT,
    FAR,
    UNSEEN,
    Scratch,
    State,
    grid_size,
    is_solid,
    neighbours,
)

STALE = -1
BARRED = FAR + 1


@rule
def flood(state: State, distance: Any, queue: Any, sources: int) -> None:
    """Breadth-first search from the cells in `queue[:sources]` into the cells that are FAR."""
    head, tail = 0, sources
    while head < tail:
        at = queue[head]
        head += 1
        farther = distance[at] + 1
        for beside in neighbours(state, at):
            if distance[beside] == FAR:
                distance[beside] = farther
                queue[tail] = beside
                tail += 1


@rule
def choose_goal_exits(state: State) -> bool:
    """Distances run to the unblocked exits, or to all if none is. Returns whether any is unblocked."""
    standing = unblocked = 0
    for index in range(state.exit_count):
        at = state.exits[index]
        if state.cell[at] == EXIT:
            standing |= 1 << index
            unblocked |= int(state.fire[at] < BLOCKS_EXIT) << index
    goals = unblocked or standing
    if goals != state.goal_exits:
        state.goal_exits, state.exact_within = goals, STALE
    return unblocked != 0


@rule
def measure_distances(state: State, scratch: Scratch) -> None:
    for at in range(grid_size(state)):
        state.distance[at] = BARRED if is_solid(state.cell[at]) else FAR
    sources = 0
    for index in range(state.exit_count):
        if state.goal_exits >> index & 1:
            state.distance[state.exits[index]] = 0
            scratch.queue[sources] = state.exits[index]
            sources += 1
    flood(state, state.distance, scratch.queue, sources)
    state.exact_within = BARRED


@rule
def open_cell_distance(state: State, scratch: Scratch, at: int) -> int:
    if is_solid(state.cell[at]):
        return FAR
    known = state.distance[at]
    if state.exact_within == STALE or state.exact_within < known < FAR:
        measure_distances(state, scratch)
    return state.distance[at]


@rule
def exit_distance(state: State, scratch: Scratch, at: int) -> int:
    """The true distance. An agent whose cell has burnt to rubble can still step off it."""
    if not is_solid(state.cell[at]):
        return open_cell_distance(state, scratch, at)
    nearest = FAR
    for beside in neighbours(state, at):
        nearest = min(nearest, open_cell_distance(state, scratch, beside) + 1)
    return nearest


@rule
def recalled_walks(state: State, scratch: Scratch, goal: int, barring_fire: int = FAR) -> tuple[int, int, int, int]:
    """For each direction, the steps to a remembered open EXIT or to UNSEEN ground, without turning back.

    Reads only what the agent remembers. No walk crosses a cell last seen with `barring_fire` or more.
    """
    walk, seen = scratch.walk, state.recalled_cell
    # Unsigned indices and no branches, so that the loops vectorise.
    row, size, one = np.uint64(state.stride), np.uint64(grid_size(state)), np.uint64(1)
    for at in range(size):
        walk[at] = BARRED
    any_goal = False
    for at in range(row, size - row):
        cell, fire = seen[at], state.recalled_fire[at]
        if goal == EXIT:
            steps = 1 if (cell == EXIT) & (fire < BLOCKS_EXIT) else FAR
        else:
            above_or_below = (seen[at - row] == UNSEEN) | (seen[at + row] == UNSEEN)
            steps = 2 if above_or_below | (seen[at - one] == UNSEEN) | (seen[at + one] == UNSEEN) else FAR
        walk[at] = BARRED if (cell == UNSEEN) | is_solid(cell) | (fire >= barring_fire) else steps
        any_goal |= steps != FAR
    if not any_goal:
        return FAR, FAR, FAR, FAR
    walk[state.at] = BARRED
    sources = 0
    for at in range(row, size - row):
        scratch.queue[sources] = at
        sources += walk[at] < FAR
    flood(state, walk, scratch.queue, sources)
    north, south, east, west = neighbours(state, state.at)
    return min(walk[north], FAR), min(walk[south], FAR), min(walk[east], FAR), min(walk[west], FAR)
