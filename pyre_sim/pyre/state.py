"""The record that holds one episode, and the constants that give it meaning.

Grids are flat and carry a border of wall, so a cell's four neighbours always exist.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pyre_sim.compiled import rule, source_stamp

State = Any
"""One record of `state_type`."""
Scratch = Any
"""One record of `scratch_type`: working space that holds nothing between steps."""

FLOOR, WALL, OPEN_DOOR, CLOSED_DOOR, EXIT, OBSTACLE, UNSEEN = range(7)

DIRECTIONS = ("north", "south", "east", "west")
DX = (0, 0, 1, -1)
DY = (-1, 1, 0, 0)

WINDS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW", "CALM")
WIND_DX = (0, 1, 1, 1, 0, -1, -1, -1, 0)
WIND_DY = (-1, -1, 0, 1, 1, 1, 0, -1, 0)
CALM = WINDS.index("CALM")

# Zone name: (fuel, thousandths of smoke vented per step).
ZONE_TABLE = {
    "main_corridor": (1.0, 28),
    "exit": (0.6, 40),
    **dict.fromkeys(("north_offices", "south_offices", "west_rooms", "east_rooms"), (1.5, 10)),
    **dict.fromkeys(("north_wing", "south_wing"), (1.0, 25)),
    **dict.fromkeys(("northwest_hall", "northeast_hall", "southwest_hall", "southeast_hall"), (0.9, 50)),
}
ZONES = tuple(ZONE_TABLE)
FUEL = np.array([fuel for fuel, _ in ZONE_TABLE.values()])
VENTING = np.array([venting for _, venting in ZONE_TABLE.values()], dtype=np.uint8)
CORRIDOR_ZONE, EXIT_ZONE, WEST_ROOMS, EAST_ROOMS = map(
    ZONES.index, ("main_corridor", "exit", "west_rooms", "east_rooms")
)

# Fire is counted in 200ths, in which every intensity that the rules can reach is a whole number.
FULL_FIRE = 200
KINDLED = 20
BURNING = 60
BLOCKS_EXIT = 100

SMOKE_LEVELS = ("none", "light", "moderate", "heavy")
MODERATE = SMOKE_LEVELS.index("moderate")
# A sum that lands on a threshold in exact arithmetic must not fall short of it by rounding.
SMOKE_THRESHOLDS = (0.2 - 1e-6, 0.5 - 1e-6, 0.8 - 1e-6)

GENERATED = -1
"""The plan of a building that is not drawn in advance."""

FULL_HEALTH = 100.0
FAR = 30_000
"""The distance to what cannot be reached."""

MAX_SIDE = 64
MAX_DOORS = 64
MAX_EXITS = 60
MAX_IN_SIGHT = 61
TRAIL_LENGTH = 4

# Forking copies a whole record, so only large scenarios pay for a large one.
SMALL_GRID = 576
LARGE_GRID = (MAX_SIDE + 2) ** 2

FACTS = np.dtype(
    [
        ("damage", "f8"),
        ("health", "f8"),
        ("smoke", "f4"),
        ("steps_left", "i4"),
        ("distance_before", "i4"),
        ("distance", "i4"),
        ("least_distance", "i4"),
        ("ending", "u1"),
        ("smoke_level", "u1"),
        ("tried_move", "?"),
        ("moved", "?"),
        ("new_cell", "?"),
        ("beside_fire", "?"),
        ("shut_fire_in", "?"),
        ("exit_left", "?"),
    ],
    align=True,
)


@cache
def state_type(capacity: int) -> np.dtype[Any]:
    building = [
        *[(name, "u1", (capacity,)) for name in ("cell", "zone", "venting")],
        ("doors", "u2", (MAX_DOORS,)),
        ("exits", "u2", (MAX_EXITS,)),
        *[(name, "i4") for name in ("width", "height", "stride", "door_count", "exit_count", "plan", "level")],
        *[(name, "i4") for name in ("first_open", "last_open")],
    ]
    fire = [
        ("smoke", "f4", (capacity,)),
        *[(name, "u1", (capacity,)) for name in ("fire", "timer")],
        ("flames", "u2", (capacity,)),
        *[(name, "i4") for name in ("flame_count", "sources", "wind")],
        *[(name, "f8") for name in ("spread", "humidity")],
        ("catch", "f8", (4,)),
    ]
    paths = [
        ("distance", "i2", (capacity,)),
        ("goal_exits", "i8"),
        *[(name, "i4") for name in ("exact_within", "least_distance")],
    ]
    agent = [
        *[(name, "u1", (capacity,)) for name in ("walks", "recalled_cell", "recalled_fire")],
        ("in_sight", "u2", (MAX_IN_SIGHT + 1,)),
        ("door_paid", "u1", (MAX_DOORS,)),
        ("trail", "i1", (TRAIL_LENGTH,)),
        ("action", "i8"),
        ("health", "f4"),
        *[(name, "i4") for name in ("at", "sight_count", "result")],
    ]
    clock = [
        ("seed", "i8"),
        *[(name, "u8") for name in ("noise", "setup_draws")],
        *[(name, "i4") for name in ("steps", "max_steps")],
        ("ending", "u1"),
        (source_stamp(Path(__file__).parent), "u1"),
    ]
    return np.dtype([*building, *fire, *paths, *agent, *clock], align=True)


@cache
def scratch_type(capacity: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("air", "f4", (capacity,)),
            ("queue", "u2", (4 * capacity,)),
            ("walk", "i2", (capacity,)),
            ("mark", "u1", (capacity,)),
        ],
        align=True,
    )


@rule
def is_solid(cell: Any) -> Any:
    return (cell == WALL) | (cell == OBSTACLE)


@rule
def neighbours(state: State, at: int) -> tuple[int, int, int, int]:
    """In the order of DIRECTIONS."""
    return at - state.stride, at + state.stride, at + 1, at - 1


@rule
def place(state: State, x: int, y: int) -> int:
    return (y + 1) * state.stride + x + 1


@rule
def grid_size(state: State) -> int:
    return state.stride * (state.height + 2)


@rule
def manhattan(state: State, one: int, other: int) -> int:
    return abs(one % state.stride - other % state.stride) + abs(one // state.stride - other // state.stride)


@rule
def smoke_level(smoke: Any) -> int:
    return int(smoke >= SMOKE_THRESHOLDS[0]) + int(smoke >= SMOKE_THRESHOLDS[1]) + int(smoke >= SMOKE_THRESHOLDS[2])
