"""The full first-person text of what the agent has perceived."""

import numpy as np

from pyre_sim.rescue import state as s
from pyre_sim.rescue import words
from pyre_sim.rescue.actions import LABEL_OF, VERBS, action_text
from pyre_sim.world import Ending, Memory

_RESULTS = {
    s.TAKE_KEY: "You picked up the key.",
    s.UNLOCK_CUPBOARD: "You unlocked the cupboard.",
    s.TAKE_CARD: "You took the keycard.",
    s.UNLOCK_DOOR: "You unlocked the door.",
    s.TALK: "The person now follows you.",
    s.OPEN: "You opened the door.",
}
_GOALS = ("a person, as last seen", "something untried (unseen ground, a key, a cupboard that you can open)", "an exit")


def _thing(tile: int, chain: int) -> str:
    return words.NAMES[tile] + ("" if chain == s.NO_CHAIN else f" #{chain}")


def _news(percept: s.State) -> str:
    if percept["ending"] == Ending.TIMEOUT:
        return "Time has run out."
    if percept["ending"] == Ending.SUCCESS:
        return "You are out, and everyone is with you."
    if percept["ending"]:
        return (
            "The fire has you." if percept["known"][percept["cell"]] == s.FIRE else "You are out, but not everyone is."
        )
    if percept["backdraught"]:
        return "Backdraught: the fire surged as the door opened."
    return _RESULTS.get(percept["action"], "") if percept["worked"] else f"{VERBS[percept['action']]} failed."


def _standing(percept: s.State, remembers: bool) -> str:
    here, ahead = (
        _thing(percept["known"][cell], percept["known_chain"][cell]) for cell in (percept["cell"], s.beside(percept))
    )
    heat = f", {words.READINGS[words.reading(percept, remembers)]}" if percept["possible"][s.CHECK] else ""
    return f"You face {s.HEADINGS[percept['heading']]}. Your tile: {here}. Ahead: {ahead}{heat}."


def _in_sight(percept: s.State) -> str:
    things = [
        f"{_thing(seen.tile, seen.chain)} ({', '.join(f'{far} {side}' for far, side in seen.sides)})"
        for seen in words.sightings(percept)
    ]
    return f"In sight: {'; '.join(things) or 'only floor and walls'}."


def _carried(percept: s.State) -> str:
    kinds = (("key", percept["keys"]), ("keycard", percept["cards"]))
    held = [f"{kind} #{chain}" for kind, chains in kinds for chain in np.flatnonzero(chains)]
    return f"You carry {', '.join(held) or 'nothing that fits a lock'}."


def _remembered(percept: s.State, memory: Memory) -> list[str]:
    if memory == "none":
        return []
    walks = ", ".join(f"{side} {times}" for side, times in words.walks(percept).items())
    lines = [f"Times you have entered the tiles beside you: {walks}."] if walks else []
    for goal, name in enumerate(() if memory == "trail" else _GOALS):
        ways = ", ".join(f"{moves} {words.STARTS[way]}" for way, moves in words.ways(percept, goal).items())
        lines.append(f"Moves to {name}: {'0' if percept['arrived'][goal] else ways or 'no known way'}.")
    return lines


def narrative(percept: s.State, memory: Memory, labelled: bool) -> str:
    actions = np.flatnonzero(percept["possible"]).tolist()
    lines = [
        _news(percept),
        f"Step {percept['steps']} of {percept['step_limit']}. "
        f"People: {percept['missing']} missing, {percept['following']} following, {percept['dead']} dead.",
        _standing(percept, memory != "none"),
        _in_sight(percept),
        _carried(percept),
        *_remembered(percept, memory),
        f"Possible now: {', '.join(LABEL_OF[action] if labelled else action_text(action) for action in actions)}.",
    ]
    return "\n".join(filter(None, lines))
