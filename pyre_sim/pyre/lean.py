"""The narrative in few tokens: plain first-person sentences, each fact once, in a fixed order.

Directions always come as north, south, east, west, whatever their distances. The sentence that every view has comes
first, since a prefix that prompts share is computed once.
"""

from pyre_sim.numbers import counted, in_words
from pyre_sim.pyre import actions as a
from pyre_sim.pyre import state as s
from pyre_sim.pyre.choices import SPARE_LABELS
from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.narrative import feedback
from pyre_sim.pyre.percept import (
    NO_WAY,
    ByDirection,
    Door,
    Exit,
    Offset,
    Percept,
    Recall,
    Steps,
    health_status,
    open_ways,
)
from pyre_sim.pyre.sense_arrays import MEMORIES, SenseArrays
from pyre_sim.pyre.senses import unpack
from pyre_sim.world import Memory

_CAME_FROM = ("south", "north", "west", "east")


def _away(place: Offset) -> str:
    return f"{counted(place.distance, 'step')} {place.direction}" if place.distance else "here"


@memoised
def _routes(goal: str, steps: Steps) -> str:
    ways = [(count, name) for count, name in zip(steps, s.DIRECTIONS, strict=True) if count < s.FAR]
    told = [
        f"{in_words(count) if index else counted(count, 'step')} going {name}"
        for index, (count, name) in enumerate(ways)
    ]
    return f"I can reach {goal} in {', '.join(told)}." if told else ""


@memoised
def _open_ways(beside: ByDirection) -> str:
    names = [s.DIRECTIONS[way] for way in open_ways(beside)]
    return f"I can go {', '.join(names)}." if names else "I am shut in."


@memoised
def _exit(verb: str, way: Exit) -> str:
    return f"I {verb} an exit {_away(way.offset)}{', blocked by fire' if way.blocked else ''}."


@memoised
def _walked(walks: ByDirection) -> str:
    times = {1: "once", 2: "twice"}
    told = [
        f"{name} {times.get(count) or f'{in_words(count)} times'}"
        for name, count in zip(s.DIRECTIONS, walks, strict=True)
        if count
    ]
    return f"Next to me, I have been {', '.join(told)}." if told else ""


@memoised
def _flames(flames: Offset) -> str:
    return f"I see flames {_away(flames)}." if flames.distance else "I stand in flames."


@memoised
def _doors(doors_in_reach: tuple[Door, ...], near_flames: bool, labelled: bool) -> tuple[str, ...]:
    """An open door is as good as floor, unless there is a fire to shut in."""
    told = []
    for door in doors_in_reach:
        if door.closed or near_flames:
            name = (f"Door {door.label}" if door.label in SPARE_LABELS else "A door") if labelled else door.name
            state = ("closed" if door.closed else "open") + (" and hot" if door.hot else "")
            told.append(f"{name} {_away(door.offset)} is {state}.")
    return tuple(told)


def _ways(percept: Percept, recall: Recall | None, memory: Memory) -> list[str]:
    """The steps to an exit if a way to one is known, else to unseen ground, else just the open sides."""
    exits, routes = [("see", way) for way in percept.exits], ""
    if recall and memory != "trail":
        exits += [("saw", way) for way in recall.exits]
        routes = _routes("unseen ground, round the fire that I saw,", recall.round_fire)
        routes = routes or _routes("unseen ground", recall.to_unseen)
        if recall.to_exit != NO_WAY:
            routes, exits = _routes("an exit", recall.to_exit), [(verb, way) for verb, way in exits if way.blocked]
    return [routes or _open_ways(percept.beside), *(_exit(verb, way) for verb, way in exits)]


def lean(percept: Percept, recall: Recall | None, memory: Memory, labelled: bool) -> str:
    sentences = _ways(percept, recall, memory)
    if percept.result == a.MOVED:
        sentences.append(f"I came from the {_CAME_FROM[percept.action - a.MOVE]}.")
    else:
        sentences.append(feedback(percept.action, percept.result, percept.glimpses))
    if recall and memory == "trail":
        sentences.append(_walked(recall.walks))
    if percept.flames:
        sentences.append(_flames(percept.flames))
    sentences += _doors(percept.doors_in_reach, bool(percept.flames), labelled)
    if percept.smoke != "none":
        sentences.append(f"The smoke is {percept.smoke}.")
    if (status := health_status(percept.health)) != "Good":
        sentences.append(f"My health is {status.lower()}.")
    return " ".join(filter(None, sentences))


def leans(senses: SenseArrays, labelled: bool) -> list[str]:
    return [lean(percept, recall, MEMORIES[senses.memory], labelled) for percept, recall in unpack(senses)]
