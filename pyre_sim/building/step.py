"""Pyre's step in three parts, so that a world can put its own hazard between the first and the last."""

from typing import Any

from pyre_sim.compiled import kernel, prefetch
from pyre_sim.pyre.actions import carry_out
from pyre_sim.pyre.fire import damage_here, grow, ignite, spread_smoke
from pyre_sim.pyre.sight import observe
from pyre_sim.pyre.state import BLOCKS_EXIT, EXIT
from pyre_sim.pyre.step import DEATH, SUCCESS, TIMEOUT, report


@kernel
def carry_out_all(states: Any, rows: Any, actions: Any) -> None:
    """An agent that steps onto an open exit is out before the hazard moves."""
    for index, row in enumerate(rows):
        state = states[row]
        carry_out(state, actions[index])
        if state.cell[state.at] == EXIT and state.fire[state.at] < BLOCKS_EXIT:
            state.ending = SUCCESS


@kernel
def burn_all(states: Any, scratches: Any, rows: Any, damage: Any) -> None:
    """Pyre's own hazard: a step of fire and smoke, and the damage that they do where each agent stands."""
    scratch = scratches[0]
    for index, row in enumerate(rows):
        state, following = states[row], states[rows[min(index + 1, len(rows) - 1)]]
        old_flames = state.flame_count
        prefetch(following, 0, states.itemsize // 2)
        ignite(state, scratch)
        grow(state, old_flames)
        prefetch(following, states.itemsize // 2, states.itemsize)
        spread_smoke(state, scratch)
        damage[index] = damage_here(state)


@kernel
def settle_all(states: Any, scratches: Any, rows: Any, came_from: Any, damage: Any, facts: Any) -> None:
    """Takes the damage, ends the episodes that are over, reports the step, and lets each agent look round."""
    scratch = scratches[0]
    for index, row in enumerate(rows):
        state = states[row]
        state.steps += 1
        if state.ending != SUCCESS:
            facts[index].damage = damage[index]
            state.health = max(0.0, state.health - damage[index])
            if state.health == 0:
                state.ending = DEATH
            elif state.steps >= state.max_steps:
                state.ending = TIMEOUT
        report(state, scratch, came_from[index], facts[index])
        observe(state, scratch)
