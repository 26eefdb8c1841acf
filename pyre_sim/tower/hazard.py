"""What passes between floors: smoke and fire go up the stairs and the lift's shaft, and burnt stairs fall."""

from typing import Any

import numpy as np

from pyre_sim.compiled import kernel, shared, uniform
from pyre_sim.pyre.draws import FIRE_DRAWS, step_key
from pyre_sim.pyre.fire import damage_here, kindle
from pyre_sim.pyre.paths import BARRED
from pyre_sim.pyre.state import BURNING, OBSTACLE, State
from pyre_sim.tower.state import CELLS, OTHER_FLOORS, STAIRS_PER_FLOOR, Tower, floors_of, widened

SMOKE_RISE = np.float32(0.5)
FIRST_CLIMB_DRAW = 4 * CELLS
"""The draws before it are for the fire's spread within the floor."""


@kernel
def list_burning_floors(states: Any, others: Any, towers: Any, rows: Any, listed: Any) -> int:
    """Lists the rows of `others` that fire or smoke has reached, and returns their count. The rest cannot change."""
    count = 0
    for row in rows:
        tower = towers[row]
        for slot in range(tower.floor_count - 1):
            listed[count] = row * OTHER_FLOORS + slot
            others[listed[count]].steps = states[row].steps
            count += tower.reached_by_fire[slot + (slot >= tower.floor)]
    return count


@shared
def _rise(below: State, above: State, tower: Tower, floor: int, at: int) -> None:
    """Through the opening at `at`, into `floor`."""
    if below.cell[at] == OBSTACLE or above.cell[at] == OBSTACLE:
        return
    if below.smoke[at] > above.smoke[at]:
        above.smoke[at] += SMOKE_RISE * (below.smoke[at] - above.smoke[at])
        tower.reached_by_fire[floor] = True
    may_catch = below.fire[at] >= BURNING and above.fire[at] == 0
    if may_catch and uniform(step_key(above, FIRE_DRAWS), FIRST_CLIMB_DRAW + at) < tower.climb:
        kindle(above, at)
        tower.reached_by_fire[floor] = True


@kernel
def rise_all(states: Any, others: Any, towers: Any, rows: Any, damage: Any) -> None:
    """Follows each floor's own fire, and corrects the damage for what has risen."""
    for index, row in enumerate(rows):
        tower, state = towers[row], states[row]
        floors = floors_of(states, others, tower, row)
        # From the top, so that nothing rises two floors in a step.
        for floor in range(tower.floor_count - 1, -1, -1):
            above = floors[floor]
            if tower.reached_by_fire[floor] and above.fire[tower.lift] >= BURNING:
                tower.lift_broken = True
            if floor == 0 or not (tower.reached_by_fire[floor] or tower.reached_by_fire[floor - 1]):
                continue
            below = floors[floor - 1]
            _rise(below, above, tower, floor, tower.lift)
            for stair in range(STAIRS_PER_FLOOR):
                at = widened(tower.stairs[floor, stair])
                if below.cell[at] == OBSTACLE or above.cell[at] == OBSTACLE:
                    below.cell[at] = above.cell[at] = OBSTACLE
                _rise(below, above, tower, floor, at)
        damage[index] = damage_here(state)
        # Distances through the tower replace those within the floor, so Pyre need not measure its own again.
        state.exact_within = BARRED
