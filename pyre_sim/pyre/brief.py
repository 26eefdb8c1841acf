"""The narrative in few tokens, for training on a CPU.

Normal conditions are left out, and the fixed words come first, since a prefix that prompts share is computed once.
Each fact about the ways out of the cell is a heading with the directions that it holds for. Some headings spell
their directions and some give initials, so a small model can tell the facts apart by the tokens alone. Given a
line for each direction, or numbers, it needs many times the decisions to learn what belongs to which.
"""

from functools import lru_cache

from pyre_sim.pyre import actions as a
from pyre_sim.pyre import state as s
from pyre_sim.pyre.choices import SPARE_LABELS, labelled_doors
from pyre_sim.pyre.narrative import CELL_NAMES, feedback
from pyre_sim.pyre.percept import Offset, Percept, Recall, open_ways
from pyre_sim.world import Memory

UNSEEN_RINGS = (12, 8, 6)
"""Distances to unseen ground are written as "within 12, 8 or 6 steps". In clear air none is nearer than 6."""
LONGEST_TALLY = 4
PHRASES_KEPT = 2**14

_INITIALS = tuple(name[0].upper() for name in s.DIRECTIONS)
_EVIDENT_RESULTS = (a.STARTED, a.MOVED, a.OPENED, a.CLOSED, a.WAITED, a.LOOKED)
_LANDMARKS = {**CELL_NAMES, s.EXIT: "exit"}


def _surroundings(percept: Percept) -> list[str]:
    facts = []
    if percept.smoke != "none":
        facts.append(f"{percept.smoke} smoke")
    if percept.health_status != "Good":
        facts.append(f"health {percept.health_status.lower()}")
    if percept.flames:
        facts.append(f"flames {percept.flames.direction}")
    return facts


def _look(percept: Percept) -> str:
    """The first of each kind of thing along the line."""
    firsts: dict[str, int] = {}
    for far, glimpse in enumerate(percept.glimpses, 1):
        for thing in (_LANDMARKS.get(glimpse.cell), glimpse.burning and "fire", glimpse.smoke != "none" and "smoke"):
            if thing:
                firsts.setdefault(thing, far)
    things = " ".join(f"{thing} {far}m" for thing, far in firsts.items())
    return f"looked {s.DIRECTIONS[percept.action - a.LOOK]} {things or 'clear'}"


def _doors(percept: Percept, labelled: bool) -> list[str]:
    facts = []
    for label, door in labelled_doors(percept):
        if not labelled:
            facts.append(f"{door.name} {door.state} {door.offset}")
        elif label not in s.DIRECTIONS:
            verb = "open" if door.closed else "close"
            phrase = f"{verb} hot door" if door.hot else f"{verb} door"
            facts.append(f"{label} to {phrase}" if label in SPARE_LABELS else phrase)
    return facts


def _listed(heading: str, ways: list[int], names: tuple[str, ...] = s.DIRECTIONS) -> str:
    return " ".join([heading, *[names[way] for way in ways]]) if ways else ""


def _sentences(*facts: str) -> tuple[str, ...]:
    return tuple(f"{fact}." for fact in facts if fact)


@lru_cache(maxsize=PHRASES_KEPT)
def _neighbours(beside: tuple[int, ...], burning: tuple[int, ...], walks: tuple[int, ...] | None) -> tuple[str, ...]:
    ways = open_ways(beside)
    hazards = _sentences(
        _listed("Closed door", [way for way in ways if beside[way] == s.CLOSED_DOOR], _INITIALS),
        _listed("Burning", [way for way in ways if burning[way]], _INITIALS),
    )
    if walks is None:
        return hazards + _sentences(_listed("Ways", ways))
    tally = [way for way in ways for _ in range(min(walks[way], LONGEST_TALLY))]
    return hazards + _sentences(
        _listed("Walked", tally, _INITIALS), _listed("New", [way for way in ways if not walks[way]])
    )


@lru_cache(maxsize=PHRASES_KEPT)
def _unseen(beside: tuple[int, ...], steps: tuple[int, ...]) -> tuple[str, ...]:
    ways = open_ways(beside)
    rings = [_listed(str(ring), [way for way in ways if steps[way] <= ring]) for ring in UNSEEN_RINGS]
    return _sentences(
        _listed("Explored", [way for way in ways if steps[way] == s.FAR], _INITIALS),
        rings[0] and f"Unseen within {', '.join(filter(None, rings))}",
    )


@lru_cache(maxsize=PHRASES_KEPT)
def _exit(place: Offset, blocked: bool) -> tuple[str, ...]:
    """The sides on which it lies, as the crow flies: a wall or a fire may well be in between."""
    sides = [way for way in range(4) if place.dx * s.DX[way] + place.dy * s.DY[way] > 0]
    if blocked:
        return _sentences(_listed(f"Blocked exit {place.distance}m", sides, _INITIALS))
    return _sentences(_listed(f"Exit {place.distance}m", sides))


@lru_cache(maxsize=PHRASES_KEPT)
def _within(heading: str, steps: tuple[int, ...]) -> str:
    """Exact distances: each distance, farthest first, with the directions that are within it."""
    distances = sorted(set(steps) - {s.FAR}, reverse=True)
    rings = [_listed(str(ring), [way for way in range(4) if steps[way] <= ring]) for ring in distances]
    return f"{heading} within {', '.join(rings)}" if rings else ""


def _routes(percept: Percept, recall: Recall) -> tuple[str, ...]:
    known_exits = percept.exits + recall.exits
    if min(recall.to_exit) < s.FAR:
        facts = _sentences(_within("Exit", tuple(recall.to_exit)))
        known_exits = [known for known in known_exits if known.blocked]
    else:
        ways = open_ways(percept.beside)
        facts = _sentences(_listed("Explored", [way for way in ways if recall.to_unseen[way] == s.FAR], _INITIALS))
        if min(recall.round_fire) < s.FAR:
            barred = [way for way in ways if recall.to_unseen[way] < s.FAR == recall.round_fire[way]]
            facts += _sentences(_listed("Fire bars", barred, _INITIALS), _within("Unseen", tuple(recall.round_fire)))
        else:
            facts += _sentences(_within("Unseen past fire", tuple(recall.to_unseen)))
    return facts + tuple(fact for known in known_exits for fact in _exit(known.offset, known.blocked))


def _ways(percept: Percept, recall: Recall | None, memory: Memory) -> tuple[str, ...]:
    beside, mapped = tuple(percept.beside), memory == "map"
    facts = _neighbours(beside, tuple(percept.burning_beside), tuple(recall.walks) if recall else None)
    if recall and memory == "routes":
        return facts + _routes(percept, recall)
    # Once a way out is known, unseen ground only costs tokens.
    if recall and mapped and min(recall.to_exit) == s.FAR:
        facts += _unseen(beside, tuple(recall.to_unseen))
    for known in percept.exits + recall.exits if recall and mapped else percept.exits:
        facts += _exit(known.offset, known.blocked)
    return facts


def brief(percept: Percept, recall: Recall | None, memory: Memory, labelled: bool) -> str:
    facts = [*_surroundings(percept), *_doors(percept, labelled), *([_look(percept)] if percept.glimpses else [])]
    sentences = [f"Here: {', '.join(facts)}."] if facts else []
    if percept.result not in _EVIDENT_RESULTS:
        sentences.append(feedback(percept))
    return " ".join([*sentences, *(_ways(percept, recall, memory) or ["No way is open."])])
