"""What a hazard adds to the site that Pyre has set up: more exits, and obstacles."""

from typing import Any

from pyre_sim.compiled import kernel, rule
from pyre_sim.pyre import state as s
from pyre_sim.pyre.draws import next_integer
from pyre_sim.pyre.paths import STALE, choose_goal_exits
from pyre_sim.pyre.sight import observe

EXIT_FROM_AGENT, EXIT_FROM_SOURCES = 12, 5
TRIES_PER_CELL_OF_SLACK = 40
MOST_TRIES = 10_000
OBSTACLE_TRIES = 40


@rule
def any_cell(state: s.State) -> int:
    return next_integer(state, state.first_open, state.last_open)


@rule
def from_sources(state: s.State, at: int) -> int:
    nearest = s.FAR
    for source in state.flames[: state.sources]:
        nearest = min(nearest, s.manhattan(state, at, source))
    return nearest


@rule
def suits_an_exit(state: s.State, at: int, slack: int) -> bool:
    """A floor cell with open floor on every side, so that it bars no way."""
    suits = state.cell[at] == s.FLOOR and s.manhattan(state, at, state.at) >= max(1, EXIT_FROM_AGENT - slack)
    for beside in s.neighbours(state, at):
        suits = suits and state.cell[beside] == s.FLOOR
    return suits and from_sources(state, at) >= max(1, EXIT_FROM_SOURCES - slack)


@kernel
def add_exits_all(states: Any, rows: Any, counts: Any) -> None:
    """Far from the agent and the sources. Where no such cell turns up, the clearances shrink."""
    for index, row in enumerate(rows):
        state = states[row]
        for _ in range(counts[index]):
            for tries in range(MOST_TRIES):
                at = any_cell(state)
                if suits_an_exit(state, at, tries // TRIES_PER_CELL_OF_SLACK):
                    state.cell[at], state.zone[at], state.exits[state.exit_count] = s.EXIT, s.EXIT_ZONE, at
                    state.exit_count += 1
                    break


@kernel
def scatter_obstacles_all(states: Any, rows: Any) -> None:
    """None touches anything but floor, even at a corner, so they cut no cell off."""
    for row in rows:
        state = states[row]
        for _ in range(OBSTACLE_TRIES):
            at = any_cell(state)
            alone = at != state.at and from_sources(state, at) > 0
            for middle in (at - state.stride, at, at + state.stride):
                for near in range(middle - 1, middle + 2):
                    alone = alone and state.cell[near] == s.FLOOR
            if alone:
                state.cell[at] = s.OBSTACLE


@kernel
def look_afresh_all(states: Any, scratches: Any, rows: Any) -> None:
    """Each agent forgets what it saw before its site was ready."""
    for row in rows:
        state = states[row]
        for at in range(s.SMALL_GRID):
            state.recalled_cell[at], state.recalled_fire[at] = s.UNSEEN, 0
        choose_goal_exits(state)
        state.exact_within = STALE
        observe(state, scratches[0])
