"""What the agent perceives and remembers, as Python objects. No prompt says more than these two records hold.

Every field can be hashed, so that a phrase can be memoised by the facts that it states.
"""

from itertools import compress
from typing import NamedTuple

from pyre_sim.compiled import shared
from pyre_sim.pyre import state as s
from pyre_sim.pyre.memo import memoised
from pyre_sim.world import Choice

HEALTH_LEVELS = ((80, "Good"), (50, "Moderate"), (25, "Low"), (0, "Critical"))
LABOURED_BELOW = 50
SOUNDS = ("fire alarm", "smoke detector", "laboured breathing")
DOOR_STATES = ("open", "closed", "open (hot)", "closed (hot)")
BEARINGS = (*s.DIRECTIONS, "here")
NORTH, SOUTH, EAST, WEST, HERE = range(len(BEARINGS))

ByDirection = bytes
"""A small number for each of `state.DIRECTIONS`."""
Steps = tuple[int, ...]
"""A distance for each direction; FAR if there is no such way."""
NO_WAY: Steps = (s.FAR,) * len(s.DIRECTIONS)


@shared
def health_level(health: float) -> int:
    level = 0
    while health < HEALTH_LEVELS[level][0]:
        level += 1
    return level


def health_status(health: float) -> str:
    return HEALTH_LEVELS[health_level(health)][1]


@shared
def sounding(alarm: bool, smoke_level: int, health: float) -> tuple[bool, bool, bool]:
    """Whether each of SOUNDS is heard."""
    return alarm, smoke_level >= s.MODERATE, health < LABOURED_BELOW


def sounds(alarm: bool, smoke: str, health: float) -> list[str]:
    return list(compress(SOUNDS, sounding(alarm, s.SMOKE_LEVELS.index(smoke), health)))


@shared
def bearing(dx: int, dy: int) -> int:
    """The dominant axis, east-west on a tie."""
    if dx == 0 and dy == 0:
        return HERE
    if abs(dx) >= abs(dy):
        return EAST if dx > 0 else WEST
    return SOUTH if dy > 0 else NORTH


@shared
def door_state(closed: bool, hot: bool) -> str:
    return DOOR_STATES[closed + 2 * hot]


@memoised
def open_ways(beside: ByDirection) -> tuple[int, ...]:
    return tuple(way for way, cell in enumerate(beside) if cell not in (s.WALL, s.OBSTACLE))


class Offset(NamedTuple):
    dx: int
    dy: int

    @property
    def distance(self) -> int:
        return abs(self.dx) + abs(self.dy)

    @property
    def direction(self) -> str:
        return BEARINGS[bearing(self.dx, self.dy)]

    @memoised
    def __str__(self) -> str:
        return f"{self.distance}m {self.direction}" if self.distance else "here"


class Exit(NamedTuple):
    name: str
    offset: Offset
    blocked: bool


class Door(NamedTuple):
    number: int
    offset: Offset
    closed: bool
    hot: bool
    label: str
    """Of the choice that opens or closes it. Empty if it is out of reach."""

    @property
    def name(self) -> str:
        return f"door_{self.number}"

    @property
    def state(self) -> str:
        return door_state(self.closed, self.hot)


class Glimpse(NamedTuple):
    """One cell of a look."""

    cell: int
    zone: str
    smoke: str
    burning: bool


class Percept(NamedTuple):
    zone: str
    smoke: str
    health: float
    wind: str
    flames: Offset | None
    exits: tuple[Exit, ...]
    doors: tuple[Door, ...]
    doors_in_reach: tuple[Door, ...]
    """Those of `doors` that the agent can open or close."""
    beside: ByDirection
    """The cell in each direction."""
    burning_beside: ByDirection
    alarm: bool
    action: int
    result: int
    glimpses: tuple[Glimpse, ...]
    ending: int
    choices: tuple[Choice, ...]


class Recall(NamedTuple):
    trail: tuple[str, ...]
    """The latest moves, oldest first."""
    walks: ByDirection
    """How often the agent has entered each neighbour."""
    to_unseen: Steps
    to_exit: Steps
    """Both on the remembered map."""
    round_fire: Steps
    """The steps to unseen ground that cross no remembered fire. Only `routes` memory works them out."""
    exits: tuple[Exit, ...]
    fire: Offset | None
    """The nearest place out of sight that was burning when last seen."""
