"""What the agent sees, and the map that it remembers."""

from pyre_sim.compiled import rule
from pyre_sim.pyre.actions import LOOK, LOOKED
from pyre_sim.pyre.state import WALL, Scratch, State, neighbours, smoke_level

SIGHT_BY_SMOKE = (5, 5, 3, 2)
LOOK_LENGTH = 5


@rule
def remember(state: State, at: int) -> None:
    state.recalled_cell[at], state.recalled_fire[at] = state.cell[at], state.fire[at]


@rule
def flood_sight(state: State, scratch: Scratch) -> None:
    """Lists the cells in sight, nearest first, and remembers them and the walls that bound them."""
    hidden = scratch.mark
    for at in range(len(hidden)):
        hidden[at] = state.cell[at] != WALL
    hidden[state.at] = False
    state.in_sight[0] = state.at
    remember(state, state.at)
    head, tail = 0, 1
    for _ in range(SIGHT_BY_SMOKE[smoke_level(state.smoke[state.at])]):
        ring = tail
        for index in range(head, ring):
            for beside in neighbours(state, state.in_sight[index]):
                remember(state, beside)
                state.in_sight[tail] = beside
                tail += hidden[beside]
                hidden[beside] = False
        head = ring
    state.sight_count = tail


@rule
def look_along(state: State, direction: int) -> None:
    at = state.at
    for _ in range(LOOK_LENGTH):
        at = neighbours(state, at)[direction]
        remember(state, at)
        if state.cell[at] == WALL:
            break


@rule
def observe(state: State, scratch: Scratch) -> None:
    flood_sight(state, scratch)
    if state.result == LOOKED:
        look_along(state, state.action - LOOK)
