"""Keeps Pyre's distances to the exits exact as rubble falls. On open ground, measuring anew would be most of a step."""

from pyre_sim.compiled import rule
from pyre_sim.pyre import state as s
from pyre_sim.pyre.paths import BARRED, STALE


@rule
def nearest_neighbour(state: s.State, at: int) -> int:
    north, south, east, west = s.neighbours(state, at)
    return min(state.distance[north], state.distance[south], state.distance[east], state.distance[west])


@rule
def mend_distances(state: s.State, scratch: s.Scratch) -> None:
    """Measures again only the cells whose every shortest way ran through new rubble."""
    if state.exact_within in (STALE, BARRED):
        return
    changed, rubble = scratch.queue, 0
    # Listed without a branch, which is much faster.
    for at in range(s.SMALL_GRID):
        changed[rubble] = at
        rubble += (state.cell[at] == s.OBSTACLE) & (state.distance[at] != BARRED)
    for at in changed[:rubble]:
        state.distance[at] = BARRED
    head, tail = 0, rubble
    while head < tail:
        for at in s.neighbours(state, changed[head]):
            if 0 < state.distance[at] < s.FAR and nearest_neighbour(state, at) >= state.distance[at]:
                state.distance[at], changed[tail] = s.FAR, at
                tail += 1
        head += 1
    improved = True
    while improved:
        improved = False
        for at in changed[rubble:tail]:
            through = nearest_neighbour(state, at) + 1
            if through < state.distance[at]:
                state.distance[at], improved = through, True
    state.exact_within = BARRED
