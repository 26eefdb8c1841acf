"""What the agent perceives and remembers. Every prompt is written from these two records alone."""

from collections.abc import Sequence
from typing import NamedTuple

from pyre_sim.pyre import state as s

HEALTH_LEVELS = ((80, "Good"), (50, "Moderate"), (25, "Low"), (0, "Critical"))
LABOURED_BELOW = 50


def open_ways(beside: Sequence[int]) -> list[int]:
    return [way for way, cell in enumerate(beside) if cell not in (s.WALL, s.OBSTACLE)]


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
    exits: list[Exit]
    doors: list[Door]
    beside: list[int]
    """The cell in each direction."""
    burning_beside: list[bool]
    alarm: bool
    action: int
    result: int
    glimpses: list[Glimpse]
    ending: int

    @property
    def health_status(self) -> str:
        return next(name for least, name in HEALTH_LEVELS if self.health >= least)

    @property
    def sounds(self) -> list[str]:
        heard = {
            "fire alarm": self.alarm,
            "smoke detector": self.smoke in s.SMOKE_LEVELS[s.MODERATE :],
            "laboured breathing": self.health < LABOURED_BELOW,
        }
        return [sound for sound, sounding in heard.items() if sounding]


class Recall(NamedTuple):
    trail: list[str]
    """The latest moves, oldest first."""
    walks: list[int]
    """For each direction, how often the agent has entered that neighbour."""
    to_unseen: list[int]
    to_exit: list[int]
    """For each direction, the steps on the remembered map; FAR if there is no such way."""
    round_fire: list[int]
    """The steps to unseen ground that cross no remembered fire. Only `routes` memory works them out."""
    exits: list[Exit]
    fire: Offset | None
    """The nearest place out of sight that was burning when last seen."""
