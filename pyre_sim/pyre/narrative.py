"""The full first-person text."""

from collections.abc import Sequence

from pyre_sim.pyre import actions as a
from pyre_sim.pyre import state as s
from pyre_sim.pyre.action_text import action_text
from pyre_sim.pyre.percept import Exit, Glimpse, Percept, Recall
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


def _glimpse(glimpse: Glimpse) -> str:
    if glimpse.cell == s.WALL:
        return "wall"
    smoke = "" if glimpse.smoke == "none" else f", {glimpse.smoke} smoke"
    fire = ", fire" if glimpse.burning else ""
    return CELL_NAMES.get(glimpse.cell, glimpse.zone.replace("_", " ")) + smoke + fire


def feedback(percept: Percept) -> str:
    if percept.result == a.LOOKED:
        cells = "; ".join(f"{far}m {_glimpse(glimpse)}" for far, glimpse in enumerate(percept.glimpses, 1))
        return f"I looked {s.DIRECTIONS[percept.action - a.LOOK]}: {cells}."
    index, close = a.door_of(percept.action)
    return _RESULTS[percept.result].format(
        direction=s.DIRECTIONS[percept.action % 4], door=f"door_{index + 1}", state="closed" if close else "open"
    )


def _listing(title: str, items: Sequence[str]) -> str:
    return f"{title}: {', '.join(items)}." if items else ""


def _exits(exits: list[Exit]) -> list[str]:
    return [f"{way.name} {way.offset}{' (blocked by fire)' if way.blocked else ''}" for way in exits]


def _steps(walks: list[int]) -> list[str]:
    return [f"{steps} going {name}" for name, steps in zip(s.DIRECTIONS, walks, strict=True) if steps < s.FAR]


def _remembered(recall: Recall, memory: Memory) -> list[str]:
    walked = [f"{name} {count}x" for name, count in zip(s.DIRECTIONS, recall.walks, strict=True) if count]
    lines = [_listing("My latest moves", recall.trail), _listing("Next to me, I have already walked", walked)]
    if memory != "trail":
        lines += [
            _listing("Exits I saw earlier", _exits(recall.exits)),
            f"I saw fire earlier {recall.fire}." if recall.fire else "",
            _listing("Steps to an exit I have seen", _steps(recall.to_exit)),
            _listing("Steps to ground I have not seen", _steps(recall.to_unseen)),
            _listing("Steps to unseen ground, crossing no fire I saw", _steps(recall.round_fire)),
        ]
    return lines


def narrative(
    percept: Percept, recall: Recall | None, memory: Memory, choices: Sequence[Choice], labelled: bool
) -> str:
    air = "The air is clear" if percept.smoke == "none" else f"The smoke is {percept.smoke}"
    wind = "There is no wind" if percept.wind == "CALM" else f"The wind pushes {percept.wind}"
    flames = ""
    if percept.flames is not None:
        flames = f"I see flames to the {percept.flames.direction}." if percept.flames.distance else "I stand in flames."
    offered = [(f"{choice.label} = " if labelled else "") + action_text(choice.action) for choice in choices]
    lines = [
        f"I am in the {percept.zone.replace('_', ' ')}. {air}.",
        f"My health is {percept.health_status} ({percept.health:g}/100). {wind}.",
        flames,
        _listing("Exits in sight", _exits(percept.exits)),
        _listing("Doors in sight", [f"{door.name} {door.state} {door.offset}" for door in percept.doors]),
        _listing("I hear", percept.sounds),
        feedback(percept),
        *(_remembered(recall, memory) if recall else ()),
        _ENDINGS.get(percept.ending) or f"I can: {'; '.join(offered)}",
    ]
    return "\n".join(line for line in lines if line)
