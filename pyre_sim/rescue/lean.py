"""The narrative in few tokens: plain first-person sentences, each fact once, in a fixed order."""

from pyre_sim.numbers import counted, in_words
from pyre_sim.rescue import state as s
from pyre_sim.rescue import words
from pyre_sim.rescue.actions import VERBS
from pyre_sim.world import Memory

_GOALS = ("a person", "something untried", "an exit")
_DEEDS = {
    s.TAKE_KEY: "take the key",
    s.UNLOCK_CUPBOARD: "unlock the cupboard",
    s.TAKE_CARD: "take the card",
    s.UNLOCK_DOOR: "unlock it",
    s.TALK: "talk to the person",
    s.CHECK: "check it",
    s.OPEN: "open it",
}


def _ahead(percept: s.State, memory: Memory) -> str:
    tile = percept["known"][s.beside(percept)]
    if percept["possible"][s.CHECK]:
        return f"The {words.NAMES[tile]} I face is {words.READINGS[words.reading(percept, memory != 'none')]}."
    # With a map, the routes already allow for walls.
    worth_telling = (s.EXIT, s.FIRE) if memory in ("map", "routes") else (s.EXIT, s.FIRE, s.WALL)
    return f"I face the {words.NAMES[tile]}." if tile in worth_telling else ""


def _possible(percept: s.State, labelled: bool) -> str:
    deeds = [deed if labelled else VERBS[code] for code, deed in _DEEDS.items() if percept["possible"][code]]
    return f"I can {' or '.join(deeds)}." if deeds else ""


def _route(percept: s.State, goal: int) -> str:
    if percept["arrived"][goal]:
        return f"I have reached {_GOALS[goal]}."
    told = [
        f"{in_words(moves) if index else counted(moves, 'move')} {words.STARTS[way]}"
        for index, (way, moves) in enumerate(words.ways(percept, goal).items())
    ]
    return f"I can reach {_GOALS[goal]} in {', '.join(told)}."


def _sighting(seen: words.Sighting) -> str:
    return (
        f"The nearest {words.NAMES[seen.tile]} is {', '.join(f'{in_words(far)} {side}' for far, side in seen.sides)}."
    )


def _walked(percept: s.State) -> str:
    told = [f"{side} {counted(times, 'time')}" for side, times in words.walks(percept).items() if times]
    return f"Next to me, I have been {', '.join(told)}." if told else ""


def lean(percept: s.State, memory: Memory, labelled: bool) -> str:
    sentences = [
        "Someone is missing." if percept["missing"] else "Nobody is missing.",
        "" if percept["worked"] else "My last try failed.",
        _ahead(percept, memory),
        _possible(percept, labelled),
    ]
    if memory in ("map", "routes"):
        sentences += [_route(percept, goal) for goal in words.goals(percept, memory)] or ["I know no way on."]
    else:
        sentences += map(_sighting, sorted(words.landmarks(percept)))
    if memory == "trail":
        sentences.append(_walked(percept))
    return " ".join(filter(None, sentences))
