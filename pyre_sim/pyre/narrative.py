"""The full first-person text."""

from collections.abc import Iterable

from pyre_sim.pyre import actions as a
from pyre_sim.pyre import state as s
from pyre_sim.pyre.action_text import action_text
from pyre_sim.pyre.choices import ALWAYS_LEGAL, door_choices, move_choices
from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.percept import (
    ByDirection,
    Door,
    Exit,
    Glimpse,
    Offset,
    Percept,
    Recall,
    Steps,
    health_status,
    sounds,
)
from pyre_sim.world import Choice, Ending, Memory

_RESULTS = {
    a.MOVED: "I moved {direction}.",
    a.HIT_WALL: "A wall stopped me moving {direction}.",
    a.HIT_OBSTACLE: "An obstacle stopped me moving {direction}.",
    a.HIT_DOOR: "A closed door stopped me moving {direction}.",
    a.OPENED: "I opened {door}.",
    a.CLOSED: "I closed {door}.",
    a.ALREADY_SO: "I found {door} already {state}.",
    a.OUT_OF_REACH: "There is no {door} within my reach.",
    a.IN_DOORWAY: "I cannot work {door} while I stand in it.",
    a.WAITED: "I waited.",
    a.STARTED: "",
}
_ENDINGS: dict[int, str] = {
    Ending.SUCCESS: "I am out of the building.",
    Ending.DEATH: "I collapse.",
    Ending.TIMEOUT: "My time has run out.",
}
CELL_NAMES = {s.WALL: "wall", s.OPEN_DOOR: "open door", s.CLOSED_DOOR: "closed door", s.OBSTACLE: "obstacle"}


@memoised
def _glimpse(glimpse: Glimpse) -> str:
    if glimpse.cell == s.WALL:
        return "wall"
    smoke = "" if glimpse.smoke == "none" else f", {glimpse.smoke} smoke"
    fire = ", fire" if glimpse.burning else ""
    return CELL_NAMES.get(glimpse.cell, glimpse.zone.replace("_", " ")) + smoke + fire


@memoised
def feedback(action: int, result: int, glimpses: tuple[Glimpse, ...]) -> str:
    if result == a.LOOKED:
        cells = "; ".join(f"{far}m {_glimpse(glimpse)}" for far, glimpse in enumerate(glimpses, 1))
        return f"I looked {s.DIRECTIONS[action - a.LOOK]}: {cells}."
    index, close = a.door_of(action)
    return _RESULTS[result].format(
        direction=s.DIRECTIONS[action % 4], door=f"door_{index + 1}", state="closed" if close else "open"
    )


def _listing(title: str, items: Iterable[str]) -> str:
    listed = ", ".join(items)
    return f"{title}: {listed}." if listed else ""


@memoised
def _place(zone: str, smoke: str) -> str:
    air = "The air is clear" if smoke == "none" else f"The smoke is {smoke}"
    return f"I am in the {zone.replace('_', ' ')}. {air}."


@memoised
def _health_and_wind(health: float, wind: str) -> str:
    draught = "There is no wind" if wind == "CALM" else f"The wind pushes {wind}"
    return f"My health is {health_status(health)} ({health:g}/100). {draught}."


@memoised
def _flames(flames: Offset) -> str:
    return f"I see flames to the {flames.direction}." if flames.distance else "I stand in flames."


@memoised
def _exit(way: Exit) -> str:
    return f"{way.name} {way.offset}{' (blocked by fire)' if way.blocked else ''}"


@memoised
def _door(door: Door) -> str:
    return f"{door.name} {door.state} {door.offset}"


@memoised
def _heard(alarm: bool, smoke: str, health: float) -> str:
    return _listing("I hear", sounds(alarm, smoke, health))


@memoised
def _trail(moves: tuple[str, ...]) -> str:
    return _listing("My latest moves", moves)


@memoised
def _fire_seen(fire: Offset) -> str:
    return f"I saw fire earlier {fire}."


@memoised
def _walked(walks: ByDirection) -> str:
    counts = [f"{name} {count}x" for name, count in zip(s.DIRECTIONS, walks, strict=True) if count]
    return _listing("Next to me, I have already walked", counts)


@memoised
def _steps(title: str, steps: Steps) -> str:
    ways = [f"{count} going {name}" for name, count in zip(s.DIRECTIONS, steps, strict=True) if count < s.FAR]
    return _listing(title, ways)


@memoised
def _offered(choice: Choice, labelled: bool) -> str:
    return (f"{choice.label} = " if labelled else "") + action_text(choice.action)


@memoised
def _moves_offered(beside: ByDirection, labelled: bool) -> tuple[str, ...]:
    return tuple(_offered(choice, labelled) for choice in move_choices(beside))


@memoised
def _others_offered(doors: tuple[Choice, ...], labelled: bool) -> tuple[str, ...]:
    return tuple(_offered(choice, labelled) for choice in doors + ALWAYS_LEGAL)


def _offer(percept: Percept, labelled: bool) -> str:
    others = _others_offered(door_choices(percept.doors_in_reach), labelled)
    return f"I can: {'; '.join(_moves_offered(percept.beside, labelled) + others)}"


def narrative(percept: Percept, recall: Recall | None, memory: Memory, labelled: bool) -> str:
    lines = [
        _place(percept.zone, percept.smoke),
        _health_and_wind(percept.health, percept.wind),
        _flames(percept.flames) if percept.flames else "",
        _listing("Exits in sight", map(_exit, percept.exits)) if percept.exits else "",
        _listing("Doors in sight", map(_door, percept.doors)) if percept.doors else "",
        _heard(percept.alarm, percept.smoke, percept.health),
        feedback(percept.action, percept.result, percept.glimpses),
    ]
    if recall:
        lines += [_trail(recall.trail), _walked(recall.walks)]
    if recall and memory != "trail":
        lines += [
            _listing("Exits I saw earlier", map(_exit, recall.exits)) if recall.exits else "",
            _fire_seen(recall.fire) if recall.fire else "",
            _steps("Steps to an exit I have seen", recall.to_exit),
            _steps("Steps to ground I have not seen", recall.to_unseen),
            _steps("Steps to unseen ground, crossing no fire I saw", recall.round_fire),
        ]
    lines.append(_ENDINGS.get(percept.ending) or _offer(percept, labelled))
    return "\n".join(filter(None, lines))
