"""The three tasks, and the record that holds an episode of one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import Percepts, States

ZONES = ("A", "B", "C")
CLEAR, HEAVY_RAIN, STORM = range(3)
WEATHER_NAMES = ("clear", "heavy_rain", "storm")
OPEN, ROAD_BLOCKED, AIR_ONLY = range(3)
ACCESS_NAMES = ("open", "road_blocked", "air_only")
MOST_FLOOD, MOST_CONTROL = 10, 5
CONTROL_PER_LEVEL = 2
"""The control that holds back one level of each step's rise."""
FULL_WALL = MOST_CONTROL - MOST_CONTROL % CONTROL_PER_LEVEL
"""More control than this holds back no more water."""

# An order has a map for each stock. Evacuation draws on seats, which all come back after each step.
# A task has seats for a seventh of its people, to the nearest 50.
TEAMS, FOOD, KITS, HELICOPTERS, BARRIERS, SEATS = range(6)
STOCK_NAMES = ("rescue_teams", "food_units", "medical_kits", "helicopters", "flood_barriers", "evacuation_seats")


class Task(NamedTuple):
    steps: int
    target: float
    """The final grade that counts as success."""
    weather: int
    zones: tuple[tuple[int, int, int, int], ...]
    """Population, injured, flood level, access."""
    stocks: tuple[tuple[int, int, int], ...]
    """Start, resupply, cap."""


TASKS = {
    "easy": Task(
        steps=10,
        target=0.75,
        weather=HEAVY_RAIN,
        zones=((1000, 150, 6, OPEN),),
        stocks=((3, 1, 5), (40, 5, 60), (20, 3, 30), (1, 0, 1), (3, 1, 5), (150, 150, 150)),
    ),
    "medium": Task(
        steps=15,
        target=0.65,
        weather=HEAVY_RAIN,
        zones=((2000, 200, 6, OPEN), (1500, 300, 8, ROAD_BLOCKED)),
        stocks=((4, 1, 6), (50, 4, 70), (25, 2, 40), (2, 0, 2), (3, 1, 5), (500, 500, 500)),
    ),
    "hard": Task(
        steps=20,
        target=0.55,
        weather=STORM,
        zones=((3000, 300, 7, OPEN), (2000, 400, 8, ROAD_BLOCKED), (1200, 350, 9, AIR_ONLY)),
        stocks=((4, 1, 6), (40, 3, 60), (20, 2, 30), (2, 0, 2), (3, 0, 4), (900, 900, 900)),
    ),
}
# By level.
STEP_LIMITS = np.array([task.steps for task in TASKS.values()])
TARGETS = np.array([task.target for task in TASKS.values()])
_, RESUPPLIES, CAPS = np.array([task.stocks for task in TASKS.values()]).transpose(2, 0, 1)
MOST_PEOPLE = max(people for task in TASKS.values() for people, *_ in task.zones)

_ZONE_FIELDS = ("population", "injured", "flood", "access", "sheltered", "control")
FIELDS = [
    *((name, np.int32, (len(ZONES),)) for name in _ZONE_FIELDS),
    ("stocks", np.int32, (len(STOCK_NAMES),)),
    ("weather", np.int32),
    ("rescued", np.int32),
    ("casualties", np.int32),
]
"""All are perceived. A zone that the task lacks is zero throughout."""


def start(states: States, task: Task) -> None:
    for name, values in zip(_ZONE_FIELDS, zip(*task.zones, strict=True), strict=False):
        states[name][:, : len(values)] = values
    states["stocks"] = [first for first, _, _ in task.stocks]
    states["weather"] = task.weather


def present(percepts: Percepts) -> NDArray[np.bool_]:
    return percepts["population"] > 0


def exposed(percepts: Percepts) -> NDArray[np.int32]:
    """The people outside a shelter."""
    return percepts["population"] - percepts["sheltered"]


def injured_share(percepts: Percepts) -> NDArray[np.float64]:
    return percepts["injured"] / np.maximum(percepts["population"], 1)


def steps_left(percepts: Percepts) -> NDArray[np.int64]:
    return STEP_LIMITS[percepts["level"]] - percepts["steps"]
