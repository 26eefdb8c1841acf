"""The explorer and the oracle of every hazard: Pyre's, but a risky cell counts as several steps."""

from typing import Any

from pyre_sim.compiled import kernel, rule
from pyre_sim.pyre import state as s
from pyre_sim.pyre.scripted import take_shortest

BARRED = -1


@rule
def is_goal(state: s.State, cells: Any, fire: Any, at: int, goal: int) -> bool:
    if goal == s.EXIT:
        return cells[at] == s.EXIT and fire[at] < s.BLOCKS_EXIT
    north, south, east, west = s.neighbours(state, at)
    return s.UNSEEN in (cells[north], cells[south], cells[east], cells[west])


@rule
def measure_costs(state: s.State, scratch: s.Scratch, cells: Any, fire: Any, risks: Any, goal: int) -> bool:
    """Fills `scratch.walk` with the cost of the way through each cell to `goal`. False if the agent has no such way."""
    cost, queue, queued = scratch.walk, scratch.queue, scratch.mark
    head = tail = 0
    for at in range(s.grid_size(state)):
        barred = cells[at] == s.UNSEEN or s.is_solid(cells[at]) or at == state.at
        cost[at], queued[at] = BARRED if barred else s.FAR, False
        if not barred and is_goal(state, cells, fire, at, goal):
            cost[at], queued[at], queue[tail] = 1 + risks[at], True, at
            tail += 1
    # Bellman-Ford on a ring, which holds each cell at most once.
    while head != tail:
        at, head = queue[head], (head + 1) % len(queue)
        queued[at] = False
        for beside in s.neighbours(state, at):
            through = cost[at] + 1 + risks[beside]
            if through < cost[beside]:
                cost[beside] = through
                if not queued[beside]:
                    queued[beside], queue[tail] = True, beside
                    tail = (tail + 1) % len(queue)
    found = False
    for beside in s.neighbours(state, state.at):
        if cost[beside] == BARRED:
            cost[beside] = s.FAR
        found |= cost[beside] < s.FAR
    return found


@kernel
def plan_all(states: Any, scratches: Any, rows: Any, privileged: bool, risks: Any, actions: Any) -> None:
    """The first move of the cheapest way to an open exit, or else to unseen ground."""
    scratch = scratches[0]
    for index, row in enumerate(rows):
        state = states[row]
        cells = state.cell if privileged else state.recalled_cell
        fire = state.fire if privileged else state.recalled_fire
        for goal in (s.EXIT, s.UNSEEN):
            if measure_costs(state, scratch, cells, fire, risks[index], goal):
                break
        north, south, east, west = s.neighbours(state, state.at)
        cost = scratch.walk
        actions[index] = take_shortest(state, (cost[north], cost[south], cost[east], cost[west]))
