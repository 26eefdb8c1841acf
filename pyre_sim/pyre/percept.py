"""What the agent perceives and remembers. Every prompt is written from these two records alone."""

from typing import Any, NamedTuple

import numpy as np

from pyre_sim.compiled import kernel
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import LOOK, LOOKED, NO_ACTION
from pyre_sim.pyre.paths import recalled_walks
from pyre_sim.pyre.sight import LOOK_LENGTH

HEALTH_LEVELS = ((80, "Good"), (50, "Moderate"), (25, "Low"), (0, "Critical"))
LABOURED_BELOW = 50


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
    exits: list[Exit]
    fire: Offset | None
    """The nearest place out of sight that was burning when last seen."""


def _offset(at: int, origin: int, stride: int) -> Offset:
    return Offset(at % stride - origin % stride, at // stride - origin // stride)


def _exit(at: int, origin: int, stride: int, fire: int) -> Exit:
    return Exit(f"exit_{at % stride - 1}_{at // stride - 1}", _offset(at, origin, stride), fire >= s.BLOCKS_EXIT)


def _smoke_name(smoke: float) -> str:
    return s.SMOKE_LEVELS[sum(smoke >= threshold for threshold in s.SMOKE_THRESHOLDS)]


def _nearest(places: list[int], origin: int, stride: int) -> Offset | None:
    offsets = (_offset(at, origin, stride) for at in sorted(places))
    return min(offsets, key=lambda offset: offset.distance, default=None)


def _strides(stride: int) -> tuple[int, ...]:
    return -stride, stride, 1, -1


def _glimpses(state: s.State) -> list[Glimpse]:
    seen = []
    at = int(state["at"])
    for _ in range(LOOK_LENGTH):
        at += _strides(int(state["stride"]))[state["action"] - LOOK]
        smoke, burning = _smoke_name(float(state["smoke"][at])), bool(state["fire"][at] >= s.BURNING)
        seen.append(Glimpse(int(state["cell"][at]), s.ZONES[state["zone"][at]], smoke, burning))
        if state["cell"][at] == s.WALL:
            break
    return seen


def perceive(state: s.State) -> Percept:
    here, stride = int(state["at"]), int(state["stride"])
    cell, fire = state["cell"].tobytes(), state["fire"].tobytes()
    in_sight = state["in_sight"][: state["sight_count"]].tolist()
    door_places = state["doors"].tolist()
    doors = [
        Door(door_places.index(at) + 1, _offset(at, here, stride), cell[at] == s.CLOSED_DOOR, fire[at] > s.KINDLED)
        for at in in_sight
        if cell[at] in (s.OPEN_DOOR, s.CLOSED_DOOR)
    ]
    return Percept(
        zone=s.ZONES[state["zone"][here]],
        smoke=_smoke_name(float(state["smoke"][here])),
        health=float(state["health"]),
        wind=s.WINDS[state["wind"]],
        flames=_nearest([at for at in in_sight if fire[at] >= s.BURNING], here, stride),
        exits=[_exit(at, here, stride, fire[at]) for at in in_sight if cell[at] == s.EXIT],
        doors=doors,
        beside=[cell[here + step] for step in _strides(stride)],
        burning_beside=[fire[here + step] >= s.BURNING for step in _strides(stride)],
        alarm=bool(state["fire"].max() >= s.BURNING),
        action=int(state["action"]),
        result=int(state["result"]),
        glimpses=_glimpses(state) if state["result"] == LOOKED else [],
        ending=int(state["ending"]),
    )


@kernel
def measure_recalled_walks(states: Any, scratches: Any, rows: Any, walks: Any) -> None:
    for index, row in enumerate(rows):
        for kind, goal in enumerate((s.UNSEEN, s.EXIT)):
            for direction, steps in enumerate(recalled_walks(states[row], scratches[0], goal)):
                walks[index, kind, direction] = steps


def recall(state: s.State, to_unseen: list[int], to_exit: list[int]) -> Recall:
    here, stride = int(state["at"]), int(state["stride"])
    cell, fire = state["recalled_cell"], state["recalled_fire"]
    in_sight = set(state["in_sight"][: state["sight_count"]].tolist())
    exits = [at for at in np.flatnonzero(cell == s.EXIT).tolist() if at not in in_sight]
    return Recall(
        trail=[s.DIRECTIONS[move] for move in state["trail"].tolist() if move != NO_ACTION],
        walks=[int(state["walks"][here + step]) for step in _strides(stride)],
        to_unseen=to_unseen,
        to_exit=to_exit,
        exits=[_exit(at, here, stride, int(fire[at])) for at in exits],
        fire=_nearest([at for at in np.flatnonzero(fire >= s.BURNING).tolist() if at not in in_sight], here, stride),
    )
