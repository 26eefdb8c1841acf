"""The narrative in few tokens, for training on a CPU.

What is normal goes unsaid, and what varies least comes first, since prompts share the cost of a common start.
Facts about a way out of the cell stand before its direction, so the direction's token has read them all.
"""

from pyre_sim.pyre import actions as a
from pyre_sim.pyre import state as s
from pyre_sim.pyre.choices import SPARE_LABELS, labelled_doors
from pyre_sim.pyre.narrative import CELL_NAMES, feedback
from pyre_sim.pyre.percept import Percept, Recall
from pyre_sim.world import Memory

_WALKED = ("new", "once", "twice", "often")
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
    facts += [f"{'blocked ' * way.blocked}exit {way.offset}" for way in percept.exits]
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


def _way(percept: Percept, recall: Recall | None, memory: Memory, direction: int) -> str:
    words = ["burning"] * percept.burning_beside[direction] + ["closed"] * (percept.beside[direction] == s.CLOSED_DOOR)
    if recall:
        words.append(_WALKED[min(recall.walks[direction], len(_WALKED) - 1)])
    if recall and memory == "map":
        if recall.to_exit[direction] < s.FAR:
            words.append(f"exit {recall.to_exit[direction]}")
        elif recall.to_unseen[direction] < s.FAR:
            words.append(f"unseen {recall.to_unseen[direction]}")
        else:
            words.append("explored")
    return " ".join([*words, s.DIRECTIONS[direction]])


def brief(percept: Percept, recall: Recall | None, memory: Memory, labelled: bool) -> str:
    facts = [*_surroundings(percept), *_doors(percept, labelled)]
    if percept.glimpses:
        facts.append(_look(percept))
    elif recall and recall.trail:
        facts.append(f"went {recall.trail[-1]}")
    ways = [
        _way(percept, recall, memory, direction)
        for direction, cell in enumerate(percept.beside)
        if cell not in (s.WALL, s.OBSTACLE)
    ]
    lines = [
        f"Here: {', '.join(facts)}" if facts else "",
        "" if percept.result in _EVIDENT_RESULTS else feedback(percept),
        f"Ways: {', '.join(ways) or 'none'}",
    ]
    return "\n".join(line for line in lines if line)
