"""The narrative in few tokens, for training on a CPU.

Each distance, farthest first, lists the ways that are within it: a small model learns to count words far sooner
than to compare numbers. Key and lock numbers, counts and the step are left out, so that prompts repeat often.
"""

from pyre_sim.rescue import state as s
from pyre_sim.rescue import words
from pyre_sim.rescue.actions import VERBS
from pyre_sim.world import Memory

LONGEST_TALLY = 3

_GOALS = ("Person", "Untried", "Exit")
_ACTION_WORDS = {
    s.TAKE_KEY: "take key",
    s.UNLOCK_CUPBOARD: "unlock cupboard",
    s.TAKE_CARD: "take card",
    s.UNLOCK_DOOR: "unlock",
    s.TALK: "talk",
    s.CHECK: "check",
    s.OPEN: "open",
}


def _ahead(percept: s.State, remembers: bool) -> str:
    tile = percept["known"][s.beside(percept)]
    if percept["possible"][s.CHECK]:
        return f"facing {words.READINGS[words.reading(percept, remembers)]} {words.NAMES[tile]}"
    return f"facing {words.NAMES[tile]}" if tile in (s.EXIT, s.FIRE) else ""


def _possible(percept: s.State, labelled: bool) -> str:
    names = [word if labelled else VERBS[code] for code, word in _ACTION_WORDS.items() if percept["possible"][code]]
    return f"can {', '.join(names)}" if names else ""


def _in_sight(percept: s.State) -> list[str]:
    wall = ["facing wall"] if percept["known"][s.beside(percept)] == s.WALL else []
    return wall + [
        " ".join([words.NAMES[seen.tile], *(side for _, side in seen.sides)]) for seen in words.landmarks(percept)
    ]


def _walked(percept: s.State) -> str:
    tally = [side for side, times in words.walks(percept).items() for _ in range(min(times, LONGEST_TALLY))]
    return " ".join(["walked", *tally]) if tally else ""


def _rings(percept: s.State, goal: int) -> str:
    if percept["arrived"][goal]:
        return f"{_GOALS[goal]} here"
    ways = words.ways(percept, goal)
    rings = [
        " ".join([str(ring), *(way for way, moves in ways.items() if moves <= ring)])
        for ring in sorted(set(ways.values()), reverse=True)
    ]
    return f"{_GOALS[goal]} within {', '.join(rings)}"


def _distances(percept: s.State, memory: Memory) -> list[str]:
    return [_rings(percept, goal) for goal in words.goals(percept, memory)] or ["no way is known"]


def brief(percept: s.State, memory: Memory, labelled: bool) -> str:
    facts = ["someone missing" if percept["missing"] else "nobody missing"]
    facts += [
        "" if percept["worked"] else "that failed",
        _ahead(percept, memory != "none"),
        _possible(percept, labelled),
    ]
    facts += _distances(percept, memory) if memory in ("map", "routes") else _in_sight(percept)
    facts += [_walked(percept)] if memory == "trail" else []
    return " ".join(f"{fact.capitalize()}." for fact in facts if fact)
