"""Setting an episode up from its seed: building, doors, agent, weather and fires."""

from typing import Any

from pyre_sim.compiled import kernel, mix, rule
from pyre_sim.pyre.actions import NO_ACTION, STARTED
from pyre_sim.pyre.difficulty import Level
from pyre_sim.pyre.draws import NOISE_STREAM, next_integer, next_uniform
from pyre_sim.pyre.fire import kindle
from pyre_sim.pyre.generate import generate
from pyre_sim.pyre.paths import choose_goal_exits
from pyre_sim.pyre.sight import observe
from pyre_sim.pyre.state import (
    CLOSED_DOOR,
    DX,
    DY,
    EXIT,
    FAR,
    FLOOR,
    FULL_HEALTH,
    GENERATED,
    OPEN_DOOR,
    UNSEEN,
    VENTING,
    WALL,
    WIND_DX,
    WIND_DY,
    Scratch,
    State,
    grid_size,
    manhattan,
)

CLOSED_AT_START = 0.3
AGENT_CLEARANCE = 4
GENERATION_TRIES = 3
FALLBACK_PLAN = 0


@rule
def build(state: State, scratch: Scratch, layouts: Any) -> None:
    """Fills in the cells and zones of `state.plan`, and marks where the agent may start."""
    if state.plan == GENERATED:
        for _ in range(GENERATION_TRIES):
            if generate(state, scratch):
                return
        state.plan = FALLBACK_PLAN
    layout = layouts[state.plan]
    state.width, state.height, state.stride = layout.width, layout.height, layout.width + 2
    for at in range(len(layout.cell)):
        state.cell[at], state.zone[at], scratch.mark[at] = layout.cell[at], layout.zone[at], layout.starts[at]
        if layout.alight[at]:
            kindle(state, at)


@rule
def survey(state: State, doors_as_drawn: bool) -> None:
    """Numbers the doors and exits in reading order, and shuts some of the doors."""
    for at in range(grid_size(state)):
        cell = state.cell[at]
        if cell == WALL:
            continue
        state.first_open = state.first_open or at
        state.last_open = at
        state.venting[at] = VENTING[state.zone[at]]
        if cell == EXIT:
            state.exits[state.exit_count] = at
            state.exit_count += 1
        elif cell in (OPEN_DOOR, CLOSED_DOOR):
            state.doors[state.door_count] = at
            state.door_count += 1
            if not doors_as_drawn and next_uniform(state) < CLOSED_AT_START:
                state.cell[at] = CLOSED_DOOR


@rule
def place_agent(state: State, scratch: Scratch) -> None:
    count = 0
    for at in range(grid_size(state)):
        scratch.queue[count] = at
        count += scratch.mark[at]
    state.at = scratch.queue[next_integer(state, 0, count - 1)]
    state.walks[state.at] = 1
    state.health = FULL_HEALTH
    state.least_distance = FAR
    state.action, state.result = NO_ACTION, STARTED
    state.trail[:] = NO_ACTION
    state.recalled_cell[:] = UNSEEN


@rule
def draw_weather(state: State, level: Level) -> None:
    state.spread = level.spread[0] + next_uniform(state) * (level.spread[1] - level.spread[0])
    state.humidity = level.humidity[0] + next_uniform(state) * (level.humidity[1] - level.humidity[0])
    state.wind = next_integer(state, level.winds[0], level.winds[1])
    for direction in range(4):
        along = DX[direction] * WIND_DX[state.wind] + DY[direction] * WIND_DY[state.wind]
        wind = level.gust if along > 0 else 1 / level.gust if along < 0 else 1.0
        state.catch[direction] = state.spread * (1 - state.humidity) * wind


@rule
def list_fire_sites(state: State, scratch: Scratch, from_exits: int, from_agent: int) -> int:
    count = 0
    for at in range(state.first_open, state.last_open + 1):
        if state.cell[at] != FLOOR:
            continue
        clear = manhattan(state, at, state.at) >= from_agent
        for index in range(state.exit_count):
            clear = clear and manhattan(state, at, state.exits[index]) >= from_exits
        scratch.queue[count] = at
        count += clear
    return count


@rule
def light_fires(state: State, scratch: Scratch, fires: int, exit_clearance: int) -> None:
    # A scenario can be too small for the clearances, which then shrink until a site is left.
    sites = 0
    for slack in range(exit_clearance):
        sites = list_fire_sites(state, scratch, exit_clearance - slack, max(1, AGENT_CLEARANCE - slack))
        if sites:
            break
    for left in range(sites, max(0, sites - fires), -1):
        pick = next_integer(state, 0, left - 1)
        kindle(state, scratch.queue[pick])
        scratch.queue[pick] = scratch.queue[left - 1]


@kernel
def start_all(states: Any, scratches: Any, rows: Any, level: Level, layouts: Any) -> None:
    """The records at `rows` hold their seed, and are otherwise zero."""
    scratch = scratches[0]
    for row in rows:
        state = states[row]
        state.noise = mix(state.seed, NOISE_STREAM)
        state.max_steps = level.max_steps
        state.plan = next_integer(state, level.plans[0], level.plans[1])
        build(state, scratch, layouts)
        layout = layouts[FALLBACK_PLAN if state.plan == GENERATED else state.plan]
        survey(state, layout.doors_as_drawn)
        place_agent(state, scratch)
        draw_weather(state, level)
        light_fires(state, scratch, next_integer(state, level.fires[0], level.fires[1]), layout.exit_clearance)
        state.sources = state.flame_count
        choose_goal_exits(state)
        observe(state, scratch)
