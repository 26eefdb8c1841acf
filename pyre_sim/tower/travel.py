"""Taking the stairs or the lift, by stepping onto them."""

from typing import Any

from pyre_sim.compiled import kernel, rule
from pyre_sim.pyre.actions import MOST_WALKS, MOVED, NO_ACTION
from pyre_sim.pyre.fire import BURN_OUT_TIME
from pyre_sim.pyre.state import FLOOR, OBSTACLE, TRAIL_LENGTH, State
from pyre_sim.pyre.step import RUNNING
from pyre_sim.tower.memory import note_dead_ends
from pyre_sim.tower.state import CELLS, LIFT, NOT_MEASURED, OTHER_FLOORS, PLAIN, STAIR_UP, Tower, in_front_of, landing


@rule
def _stall(state: State, tower: Tower) -> None:
    """The lift's gate jams, which bars the way as an obstacle does."""
    tower.lift_stalled, tower.stuck_for = True, tower.stall_steps
    state.cell[in_front_of(tower.lift)] = OBSTACLE


@rule
def _wait_in_lift(state: State, tower: Tower) -> None:
    tower.stuck_for -= 1
    gate = in_front_of(tower.lift)
    burnt_out = state.timer[gate] >= BURN_OUT_TIME and state.fire[gate] == 0
    if tower.stuck_for == 0 and not burnt_out:
        state.cell[gate] = FLOOR
        tower.measured_to = NOT_MEASURED


@rule
def _carry_agent(left: State, entered: State) -> None:
    entered.at, entered.health, entered.steps = left.at, left.health, left.steps
    entered.action, entered.result = left.action, left.result
    for move in range(TRAIL_LENGTH):
        entered.trail[move] = NO_ACTION


@kernel
def travel_all(
    states: Any, others: Any, towers: Any, scratches: Any, rows: Any, state_words: Any, other_words: Any
) -> None:
    """Follows Pyre's action. The last two arguments are the first two as plain numbers, in which to swap records."""
    for row in rows:
        state, tower = states[row], towers[row]
        tower.came_by = PLAIN
        if tower.floor:
            # Pyre takes a stair down for a way out.
            state.ending = RUNNING
        if tower.stuck_for:
            _wait_in_lift(state, tower)
        if state.result != MOVED:
            continue
        node = tower.floor * CELLS + state.at
        goal = landing(state, tower, node) // CELLS
        if goal == tower.floor:
            if tower.floor and tower.kind[node] == LIFT and not tower.lift_stalled:
                _stall(state, tower)
            continue
        tower.came_by = tower.kind[node]
        if tower.came_by == STAIR_UP:
            note_dead_ends(state, tower, scratches[0])
        while tower.floor != goal:
            following = tower.floor + (1 if goal > tower.floor else -1)
            slot = row * OTHER_FLOORS + min(tower.floor, following)
            for word in range(state_words.shape[1]):
                state_words[row, word], other_words[slot, word] = other_words[slot, word], state_words[row, word]
            _carry_agent(others[slot], state)
            tower.floor = following
        state.walks[state.at] = min(state.walks[state.at] + 1, MOST_WALKS)
