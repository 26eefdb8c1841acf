"""The narrative in few tokens, for training on a CPU.

Normal conditions are left out, and the fixed words come first, since a prefix that prompts share is computed once.
Each fact about the ways out of the cell is a heading with the directions that it holds for. Some headings spell
their directions and some give initials, so a small model can tell the facts apart by the tokens alone. Given a
line for each direction, or numbers, it needs many times the decisions to learn what belongs to which.
"""

from collections.abc import Sequence

from pyre_sim.pyre import actions as a
from pyre_sim.pyre import state as s
from pyre_sim.pyre.choices import SPARE_LABELS, labelled_doors
from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.narrative import CELL_NAMES, feedback
from pyre_sim.pyre.percept import (
    NO_WAY,
    ByDirection,
    Door,
    Glimpse,
    Offset,
    Percept,
    Recall,
    Steps,
    health_status,
    open_ways,
)
from pyre_sim.world import Memory

UNSEEN_RINGS = (12, 8, 6)
"""Distances to unseen ground are written as "within 12, 8 or 6 steps". In clear air none is nearer than 6."""
LONGEST_TALLY = 4

_INITIALS = tuple(name[0].upper() for name in s.DIRECTIONS)
_TALLIED = bytes(min(count, LONGEST_TALLY) for count in range(256))
"""Caps counts, by `bytes.translate`."""
_EVIDENT_RESULTS = (a.STARTED, a.MOVED, a.OPENED, a.CLOSED, a.WAITED, a.LOOKED)
_LANDMARKS = {**CELL_NAMES, s.EXIT: "exit"}


@memoised
def _surroundings(smoke: str, health: float, flames: Offset | None) -> tuple[str, ...]:
    facts = []
    if smoke != "none":
        facts.append(f"{smoke} smoke")
    if (status := health_status(health)) != "Good":
        facts.append(f"health {status.lower()}")
    if flames:
        facts.append(f"flames {flames.direction}")
    return tuple(facts)


@memoised
def _look(action: int, glimpses: tuple[Glimpse, ...]) -> str:
    """The first of each kind of thing along the line."""
    firsts: dict[str, int] = {}
    for far, glimpse in enumerate(glimpses, 1):
        for thing in (_LANDMARKS.get(glimpse.cell), glimpse.burning and "fire", glimpse.smoke != "none" and "smoke"):
            if thing:
                firsts.setdefault(thing, far)
    things = " ".join(f"{thing} {far}m" for thing, far in firsts.items())
    return f"looked {s.DIRECTIONS[action - a.LOOK]} {things or 'clear'}"


@memoised
def _doors(doors_in_reach: tuple[Door, ...], labelled: bool) -> tuple[str, ...]:
    facts = []
    for label, door in labelled_doors(doors_in_reach):
        if not labelled:
            facts.append(f"{door.name} {door.state} {door.offset}")
        elif label not in s.DIRECTIONS:
            verb = "open" if door.closed else "close"
            phrase = f"{verb} hot door" if door.hot else f"{verb} door"
            facts.append(f"{label} to {phrase}" if label in SPARE_LABELS else phrase)
    return tuple(facts)


def _listed(heading: str, ways: Sequence[int], names: tuple[str, ...] = s.DIRECTIONS) -> str:
    return " ".join([heading, *[names[way] for way in ways]]) if ways else ""


def _sentences(*facts: str) -> tuple[str, ...]:
    return tuple(f"{fact}." for fact in facts if fact)


@memoised
def _hazards(beside: ByDirection, burning: ByDirection) -> tuple[str, ...]:
    ways = open_ways(beside)
    return _sentences(
        _listed("Closed door", [way for way in ways if beside[way] == s.CLOSED_DOOR], _INITIALS),
        _listed("Burning", [way for way in ways if burning[way]], _INITIALS),
    )


@memoised
def _walked(ways: tuple[int, ...], walks: ByDirection | None) -> tuple[str, ...]:
    if walks is None:
        return _sentences(_listed("Ways", ways))
    return _sentences(
        _listed("Walked", [way for way in ways for _ in range(walks[way])], _INITIALS),
        _listed("New", [way for way in ways if not walks[way]]),
    )


@memoised
def _unseen(ways: tuple[int, ...], steps: Steps) -> tuple[str, ...]:
    rings = [_listed(str(ring), [way for way in ways if steps[way] <= ring]) for ring in UNSEEN_RINGS]
    return _sentences(
        _listed("Explored", [way for way in ways if steps[way] == s.FAR], _INITIALS),
        rings[0] and f"Unseen within {', '.join(filter(None, rings))}",
    )


@memoised
def _exit(place: Offset, blocked: bool) -> tuple[str, ...]:
    """The sides on which it lies, as the crow flies: a wall or a fire may well be in between."""
    sides = [way for way in range(4) if place.dx * s.DX[way] + place.dy * s.DY[way] > 0]
    if blocked:
        return _sentences(_listed(f"Blocked exit {place.distance}m", sides, _INITIALS))
    return _sentences(_listed(f"Exit {place.distance}m", sides))


@memoised
def _within(heading: str, steps: Steps) -> str:
    """Exact distances: each distance, farthest first, with the directions that are within it."""
    distances = sorted(set(steps) - {s.FAR}, reverse=True)
    rings = [_listed(str(ring), [way for way in range(4) if steps[way] <= ring]) for ring in distances]
    return f"{heading} within {', '.join(rings)}" if rings else ""


@memoised
def _unseen_routes(ways: tuple[int, ...], to_unseen: Steps, round_fire: Steps) -> tuple[str, ...]:
    explored = _listed("Explored", [way for way in ways if to_unseen[way] == s.FAR], _INITIALS)
    if round_fire == NO_WAY:
        return _sentences(explored, _within("Unseen past fire", to_unseen))
    barred = [way for way in ways if to_unseen[way] < s.FAR == round_fire[way]]
    return _sentences(explored, _listed("Fire bars", barred, _INITIALS), _within("Unseen", round_fire))


def _ways(percept: Percept, recall: Recall | None, memory: Memory) -> tuple[str, ...]:
    ways, exits = open_ways(percept.beside), percept.exits
    facts = _hazards(percept.beside, percept.burning_beside)
    facts += _walked(ways, recall.walks.translate(_TALLIED) if recall else None)
    if recall and memory != "trail":
        exits += recall.exits
        # Once a way out is known, unseen ground only costs tokens.
        if recall.to_exit == NO_WAY and memory == "routes":
            facts += _unseen_routes(ways, recall.to_unseen, recall.round_fire)
        elif recall.to_exit == NO_WAY:
            facts += _unseen(ways, recall.to_unseen)
        elif memory == "routes":
            facts += (f"{_within('Exit', recall.to_exit)}.",)
            exits = tuple(known for known in exits if known.blocked)
    for known in exits:
        facts += _exit(known.offset, known.blocked)
    return facts


def brief(percept: Percept, recall: Recall | None, memory: Memory, labelled: bool) -> str:
    facts = _surroundings(percept.smoke, percept.health, percept.flames) + _doors(percept.doors_in_reach, labelled)
    if percept.glimpses:
        facts += (_look(percept.action, percept.glimpses),)
    sentences = [f"Here: {', '.join(facts)}."] if facts else []
    if percept.result not in _EVIDENT_RESULTS:
        sentences.append(feedback(percept.action, percept.result, percept.glimpses))
    sentences += _ways(percept, recall, memory) or ["No way is open."]
    return " ".join(sentences)
