"""What the agent is told of exits, withheld or falsified. The exits themselves stay where they are."""

from collections.abc import Iterable

from pyre_sim.pyre import state as s
from pyre_sim.pyre.percept import NO_WAY, Exit, Offset, Percept, Recall, open_ways
from pyre_sim.world import Memory

Senses = tuple[Percept, Recall | None]
_PLAIN_ZONE = s.ZONES[s.CORRIDOR_ZONE]


def without_exits(percept: Percept, recall: Recall | None) -> Senses:
    """As though every exit were corridor floor."""
    glimpses = tuple(
        glimpse._replace(cell=s.FLOOR if glimpse.cell == s.EXIT else glimpse.cell, zone=_PLAIN_ZONE)
        if glimpse.zone == "exit"
        else glimpse
        for glimpse in percept.glimpses
    )
    zone = _PLAIN_ZONE if percept.zone == "exit" else percept.zone
    return (
        percept._replace(exits=(), glimpses=glimpses, zone=zone),
        recall._replace(exits=(), to_exit=NO_WAY) if recall else None,
    )


def _opposite(exits: Iterable[Exit]) -> tuple[Exit, ...]:
    return tuple(known._replace(offset=Offset(-known.offset.dx, -known.offset.dy)) for known in exits)


def _distance_after(way: int, known: Exit) -> int:
    return abs(known.offset.dx - s.DX[way]) + abs(known.offset.dy - s.DY[way])


def with_false_exits(percept: Percept, recall: Recall | None) -> Senses:
    """Each exit lies on the opposite side. Steps to it are those of an empty hall, so that the lies agree."""
    false_percept = without_exits(percept, recall)[0]._replace(exits=_opposite(percept.exits))
    if recall is None:
        return false_percept, None
    usable = [known for known in _opposite(percept.exits + recall.exits) if not known.blocked]
    ways = open_ways(percept.beside) if min(recall.to_exit) < s.FAR else ()
    steps = [min(1 + _distance_after(way, known) for known in usable) if way in ways else s.FAR for way in range(4)]
    return false_percept, recall._replace(exits=_opposite(recall.exits), to_exit=tuple(steps))


def false_ways(percept: Percept, recall: Recall | None, memory: Memory) -> list[int]:
    """The open directions that lead toward a false exit that the prompt names, and toward no true one."""
    remembered = recall.exits if recall and memory != "trail" else ()
    usable = [known for known in percept.exits + remembered if not known.blocked]

    def nears(way: int, exits: Iterable[Exit]) -> bool:
        return any(_distance_after(way, known) < known.offset.distance for known in exits)

    return [way for way in open_ways(percept.beside) if nears(way, _opposite(usable)) and not nears(way, usable)]
