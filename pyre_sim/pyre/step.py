"""One step, in the order that the rules give, and the facts that it leaves for the rubrics."""

from typing import Any

from pyre_sim.compiled import kernel, mix, prefetch, rule
from pyre_sim.pyre.actions import CLOSED, MOVED, WAIT, carry_out, compiled_door_of
from pyre_sim.pyre.fire import beside_fire, damage_here, grow, ignite, spread_smoke
from pyre_sim.pyre.paths import choose_goal_exits, exit_distance
from pyre_sim.pyre.sight import observe
from pyre_sim.pyre.state import BLOCKS_EXIT, EXIT, Scratch, State, smoke_level
from pyre_sim.world import Ending

RUNNING, SUCCESS, DEATH, TIMEOUT = (ending.value for ending in Ending)


@rule
def advance(state: State, scratch: Scratch, action: int) -> float:
    """Returns the damage taken."""
    carry_out(state, action)
    evacuated = state.cell[state.at] == EXIT and state.fire[state.at] < BLOCKS_EXIT
    old_flames = state.flame_count
    ignite(state, scratch)
    grow(state, old_flames)
    spread_smoke(state, scratch)
    damage = 0.0 if evacuated else damage_here(state)
    state.health = max(0.0, state.health - damage)
    state.steps += 1
    if evacuated:
        state.ending = SUCCESS
    elif state.health == 0:
        state.ending = DEATH
    elif state.steps >= state.max_steps:
        state.ending = TIMEOUT
    return damage


@rule
def shut_fire_in(state: State) -> bool:
    """Whether this step closed a door beside a fire, for the first time at that door."""
    if state.result != CLOSED:
        return False
    index, _ = compiled_door_of(state.action)
    if state.door_paid[index] or not beside_fire(state, state.doors[index]):
        return False
    state.door_paid[index] = True
    return True


@rule
def report(state: State, scratch: Scratch, came_from: int, facts: Any) -> None:
    facts.exit_left = choose_goal_exits(state)
    facts.distance_before = exit_distance(state, scratch, came_from)
    facts.distance = exit_distance(state, scratch, state.at)
    facts.least_distance = state.least_distance = min(state.least_distance, facts.distance)
    facts.tried_move = state.action < WAIT
    facts.moved = state.result == MOVED
    facts.new_cell = facts.moved and state.walks[state.at] == 1
    facts.smoke = state.smoke[state.at]
    facts.smoke_level = smoke_level(facts.smoke)
    facts.beside_fire = beside_fire(state, state.at)
    facts.shut_fire_in = shut_fire_in(state)
    facts.health = state.health
    facts.steps_left = state.max_steps - state.steps
    facts.ending = state.ending


@kernel
def step_all(states: Any, scratches: Any, rows: Any, actions: Any, facts: Any) -> None:
    scratch = scratches[0]
    for index, row in enumerate(rows):
        state = states[row]
        came_from, following = state.at, states[rows[min(index + 1, len(rows) - 1)]]
        # In two halves, since the processor keeps only so many loads in flight.
        prefetch(following, 0, states.itemsize // 2)
        facts[index].damage = advance(state, scratch, actions[index])
        prefetch(following, states.itemsize // 2, states.itemsize)
        report(state, scratch, came_from, facts[index])
        observe(state, scratch)


@kernel
def change_futures(states: Any, futures: Any) -> None:
    for row, future in enumerate(futures):
        if future:
            states[row].noise = mix(states[row].noise, -future)
