"""The narrative in few tokens, for training on a CPU.

What is normal goes unsaid, and the fixed words come first, since prompts share the cost of a common start.
What is known of a way out of the cell stands just before its direction, in single words: a small model learns
those in a few thousand decisions, but not to compare numbers.
"""

from pyre_sim.pyre import actions as a
from pyre_sim.pyre import state as s
from pyre_sim.pyre.choices import SPARE_LABELS, labelled_doors
from pyre_sim.pyre.narrative import CELL_NAMES, feedback
from pyre_sim.pyre.percept import Exit, Percept, Recall
from pyre_sim.world import Memory

_WALKED = ("new", "once", "twice", "often")
_TO_UNSEEN = ((6, "near"), (9, "mid"), (s.FAR - 1, "far"), (s.FAR, "explored"))
_MAP_LEGEND = "Unseen ground is near, mid or far."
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
            facts.append(f"{label} to " * (label in SPARE_LABELS) + f"{verb} {'hot ' * door.hot}door")
    return facts


def _way(percept: Percept, recall: Recall | None, mapped: bool, exits: list[Exit], direction: int) -> str:
    words = ["closed"] * (percept.beside[direction] == s.CLOSED_DOOR) + ["burning"] * percept.burning_beside[direction]
    if recall and mapped:
        words.append(next(word for most, word in _TO_UNSEEN if recall.to_unseen[direction] <= most))
    if recall:
        words.append(_WALKED[min(recall.walks[direction], len(_WALKED) - 1)])
    # The side on which an exit lies, as the crow flies: a wall or a fire may well be in between.
    if any(way.offset.dx * s.DX[direction] + way.offset.dy * s.DY[direction] > 0 for way in exits if not way.blocked):
        words.append("exit")
    return " ".join([*words, s.DIRECTIONS[direction]])


def brief(percept: Percept, recall: Recall | None, memory: Memory, labelled: bool) -> str:
    mapped = memory == "map"
    exits = percept.exits + (recall.exits if recall and mapped else [])
    facts = [
        *_surroundings(percept),
        *(f"{'blocked ' * way.blocked}exit {way.offset}" for way in exits),
        *_doors(percept, labelled),
        *([_look(percept)] if percept.glimpses else []),
    ]
    ways = [
        _way(percept, recall, mapped, exits, direction)
        for direction, cell in enumerate(percept.beside)
        if cell not in (s.WALL, s.OBSTACLE)
    ]
    lines = [
        _MAP_LEGEND * mapped,
        f"Here: {', '.join(facts)}" if facts else "",
        "" if percept.result in _EVIDENT_RESULTS else feedback(percept),
        f"Ways: {', '.join(ways) or 'none'}",
    ]
    return "\n".join(line for line in lines if line)
