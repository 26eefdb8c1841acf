"""What the agent perceives and remembers. Every prompt is written from these two records alone.

Every field can be hashed, so that a phrase can be memoised by the facts that it states.
"""

from typing import NamedTuple

from pyre_sim.pyre import state as s
from pyre_sim.pyre.memo import memoised

HEALTH_LEVELS = ((80, "Good"), (50, "Moderate"), (25, "Low"), (0, "Critical"))
LABOURED_BELOW = 50

ByDirection = bytes
"""A small number for each of `state.DIRECTIONS`."""
Steps = tuple[int, ...]
"""A distance for each direction; FAR if there is no such way."""
NO_WAY: Steps = (s.FAR,) * len(s.DIRECTIONS)


def health_status(health: float) -> str:
    return next(name for least, name in HEALTH_LEVELS if health >= least)


def sounds(alarm: bool, smoke: str, health: float) -> list[str]:
    heard = {
        "fire alarm": alarm,
        "smoke detector": smoke in s.SMOKE_LEVELS[s.MODERATE :],
        "laboured breathing": health < LABOURED_BELOW,
    }
    return [sound for sound, sounding in heard.items() if sounding]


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
        """The dominant axis, east-west on a tie."""
        if not self.distance:
            return "here"
        if abs(self.dx) >= abs(self.dy):
            return "east" if self.dx > 0 else "west"
        return "south" if self.dy > 0 else "north"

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

    @property
    def name(self) -> str:
        return f"door_{self.number}"

    @property
    def state(self) -> str:
        return ("closed" if self.closed else "open") + (" (hot)" if self.hot else "")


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
