"""The records that hold a tower, and where a step onto stairs or into the lift leads.

Each floor is one of Pyre's records. The agent's is in `states`, where Pyre's kernels find it, and the rest are in
`others`, lowest first. Above the ground floor, Pyre's exits are the stairs down. A *node* is a cell of a floor.
"""

from typing import Any

import numpy as np

from pyre_sim.building.world import own_record
from pyre_sim.compiled import rule
from pyre_sim.pyre.state import BLOCKS_EXIT, FACTS, State

Tower = Any
"""One record of TOWER."""
Floors = Any
"""Pyre's record of each floor, from the ground up."""

SIDE = 16
"""As in the fixed building that Pyre falls back on when its generator fails, so that floors always line up."""
STRIDE = SIDE + 2
CELLS = STRIDE**2
MOST_FLOORS = 4
OTHER_FLOORS = MOST_FLOORS - 1
STAIRS_PER_FLOOR = 2

# What a node is. All but PLAIN are set in an outer wall, so that no walk has to cross one.
PLAIN, STAIR_DOWN, STAIR_UP, LIFT = range(4)

NOT_MEASURED = -1

widened: Any = np.int64
"""For a number read from a record, so that the functions that take it are compiled for one width only."""

TOWER = own_record(
    [
        ("climb", "f8"),
        *[(name, "i8") for name in ("floor_count", "floor", "lift", "stall_steps", "stuck_for")],
        # The kind of node that took the agent to another floor in this step.
        ("came_by", "i8"),
        *[(name, "i8") for name in ("measured_to", "least_distance", "last_node", "lowest_floor")],
        # By the floor that they lead down from.
        ("stairs", "i2", (MOST_FLOORS, STAIRS_PER_FLOOR)),
        ("dead_end", "u1", (MOST_FLOORS, STAIRS_PER_FLOOR)),
        ("reached_by_fire", "u1", (MOST_FLOORS,)),
        # The agent knows the last two.
        *[(name, "?") for name in ("lift_broken", "lift_stalled", "lift_smoked")],
        *[(name, "u1", (MOST_FLOORS * CELLS,)) for name in ("kind", "checked_in")],
        *[(name, "i2", (MOST_FLOORS * CELLS,)) for name in ("distance", "onward")],
    ],
    __file__,
)

TOWER_FACTS = np.dtype(
    [*((name, FACTS[name]) for name in FACTS.names or ()), ("floor", "u1"), ("new_floors", "u1")], True
)
"""The two new fields lie in the padding at the end of Pyre's facts, so one array serves as both."""


@rule
def floors_of(states: Any, others: Any, tower: Tower, row: int) -> Floors:
    state, first = states[row], row * OTHER_FLOORS
    return (
        state if tower.floor == 0 else others[first],
        state if tower.floor == 1 else others[first + (tower.floor > 1)],
        state if tower.floor == 2 else others[first + 1 + (tower.floor > 2)],
        state if tower.floor == 3 else others[first + 2],
    )


@rule
def in_front_of(at: int) -> int:
    """The one cell from which a cell in an outer wall is entered."""
    x, y = at % STRIDE, at // STRIDE
    return at + (STRIDE if y == 1 else -STRIDE if y == SIDE else 1 if x == 1 else -1)


@rule
def landing(state: State, tower: Tower, node: int) -> int:
    """Where an agent stands after it steps onto `node`, which is on the floor `state`."""
    kind = tower.kind[node]
    if kind == PLAIN or state.fire[node % CELLS] >= BLOCKS_EXIT:
        return node
    if kind == LIFT:
        return node if tower.lift_broken else tower.lift
    return node - CELLS if kind == STAIR_DOWN else node + CELLS
