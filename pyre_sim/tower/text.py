"""What a prompt says of floors, stairs and the lift, in each style."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from pyre_sim.numbers import counted, in_words
from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.percept import NO_WAY, Offset, Steps
from pyre_sim.pyre.sense_arrays import NOWHERE
from pyre_sim.pyre.state import DIRECTIONS, FAR
from pyre_sim.tower.state import LIFT, STAIR_DOWN, STAIR_UP
from pyre_sim.world import Style

_UPSTAIRS = {
    "Exits": "Stairs down",
    "Exit": "Stairs down",
    "an exit": "stairs down",
    "the exit": "the stairwell",
    "exit_": "stairs_",
    "exit": "stairs down",
}
_EXIT_PHRASE = re.compile("|".join(_UPSTAIRS))
_CAME_FROM = re.compile(r" I came from the \w+\.")
_ARRIVALS = {STAIR_DOWN: "I came down the stairs.", STAIR_UP: "I came up the stairs.", LIFT: "The lift took me down."}


class Notice(NamedTuple):
    """One record of `memory.NOTICED`."""

    floor: int
    came_by: int
    lift: tuple[int, int]
    stair_up: tuple[int, int]
    dead_end: tuple[int, int]
    to_lift: Steps
    to_stair_up: Steps
    stuck: bool
    lift_smoking: bool
    lift_stalled: bool
    lift_smoked: bool

    def without_memory(self) -> "Notice":
        return self._replace(
            dead_end=(NOWHERE, NOWHERE), to_lift=NO_WAY, to_stair_up=NO_WAY, lift_stalled=False, lift_smoked=False
        )


def notices(noticed: NDArray[Any]) -> Iterator[Notice]:
    columns = (noticed[name] for name in Notice._fields)
    return map(Notice, *(map(tuple, column.tolist()) if column.ndim > 1 else column.tolist() for column in columns))


def on_floor(text: str, floor: int, came_by: int) -> str:
    """Pyre's text for an agent on `floor`: upstairs, what Pyre calls an exit is the stairs down."""
    if came_by:
        # The last move was made on another floor.
        text = _CAME_FROM.sub("", text)
    return _EXIT_PHRASE.sub(lambda found: _UPSTAIRS[found[0]], text) if floor else text


def _height(floor: int, style: Style) -> str:
    if style == "brief":
        return f"Floor {floor}." if floor else "Ground floor."
    return f"I am {counted(floor, 'floor')} up." if floor else "I am on the ground floor."


def _away(place: tuple[int, int], style: Style) -> str:
    offset = Offset(*place)
    if style == "lean" and offset.distance:
        return f"{counted(offset.distance, 'step')} {offset.direction}"
    return str(offset)


def _sighting(thing: str, place: tuple[int, int], style: Style) -> str:
    if place[0] == NOWHERE:
        return ""
    if style == "brief":
        return f"{thing.removeprefix('the ').capitalize()} {_away(place, style)}."
    return f"I see {thing} {_away(place, style)}."


def _routes(thing: str, steps: Steps, style: Style) -> str:
    """In the form that the style gives Pyre's own routes."""
    ways = [(count, name) for count, name in zip(steps, DIRECTIONS, strict=True) if count < FAR]
    if not ways:
        return ""
    if style == "narrative":
        return f"Steps to {thing}: {', '.join(f'{count} going {name}' for count, name in ways)}."
    if style == "brief":
        rings = [
            " ".join([str(most), *(name for count, name in ways if count <= most)])
            for most in sorted({count for count, _ in ways}, reverse=True)
        ]
        return f"{thing.removeprefix('the ').capitalize()} within {', '.join(rings)}."
    told = [
        f"{in_words(count) if index else counted(count, 'step')} going {name}"
        for index, (count, name) in enumerate(ways)
    ]
    return f"I can reach {thing} in {', '.join(told)}."


def _whereabouts(thing: str, place: tuple[int, int], steps: Steps, style: Style) -> list[str]:
    sighting, routes = _sighting(thing, place, style), _routes(thing, steps, style)
    return [sighting, routes] if style == "narrative" else [routes or sighting]


def _state_of_lift(notice: Notice) -> str:
    if notice.stuck:
        return "The lift has stalled, and its gate is jammed."
    if notice.lift_stalled:
        return "The lift is broken." if notice.lift[0] != NOWHERE else ""
    if notice.lift_smoking:
        return "There is smoke in the lift."
    return "I saw smoke in the lift earlier." if notice.lift_smoked and notice.floor else ""


@memoised
def remark(notice: Notice, style: Style, cornered: bool) -> str:
    """The short styles give the way back up only to an agent that is `cornered`: it knows no other way to try."""
    to_stair_up = notice.to_stair_up if cornered or style == "narrative" else NO_WAY
    sentences = [
        _ARRIVALS.get(notice.came_by, ""),
        _height(notice.floor, style),
        *_whereabouts("the lift", notice.lift, notice.to_lift, style),
        _state_of_lift(notice),
        *_whereabouts("stairs up", notice.stair_up, to_stair_up, style),
    ]
    if notice.dead_end[0] != NOWHERE:
        sentences.append(f"The stairs down {_away(notice.dead_end, style)} lead to a dead end.")
    return ("\n" if style == "narrative" else " ").join(filter(None, sentences))
