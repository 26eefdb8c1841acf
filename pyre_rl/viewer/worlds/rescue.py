"""The rescue, explained."""

from typing import Any

import numpy as np

from pyre_rl.viewer.worlds.base import Control, Guide, Json, Verdict, counted
from pyre_sim.array_world import ArrayEpisodes
from pyre_sim.rescue import state as s
from pyre_sim.rescue.observation import site
from pyre_sim.rescue.words import NAMES, READINGS
from pyre_sim.world import Ending

MOVE, ACT = "Move", "Act: people and keys on your tile, doors and cupboards ahead"
CONTROLS = (
    Control(s.LEFT, "turn left", "ArrowLeft", group=MOVE),
    Control(s.FORWARD, "step forward", "ArrowUp", group=MOVE),
    Control(s.RIGHT, "turn right", "ArrowRight", group=MOVE),
    Control(s.WAIT, "wait", "Space", group=MOVE),
    Control(s.TALK, "talk to person", "t", group=ACT),
    Control(s.TAKE_KEY, "pick up key", "k", group=ACT),
    Control(s.CHECK, "check heat", "h", group=ACT),
    Control(s.UNLOCK_DOOR, "unlock door", "u", group=ACT),
    Control(s.OPEN, "open door", "o", group=ACT),
    Control(s.UNLOCK_CUPBOARD, "unlock cupboard", "b", group=ACT),
    Control(s.TAKE_CARD, "take keycard", "c", group=ACT),
)
WORDS = {control.action: control.words for control in CONTROLS}

_CUPBOARDS = (s.LOCKED_CUPBOARD, s.FULL_CUPBOARD, s.BARE_CUPBOARD)
_NO_DOOR = "You are not facing a door."
_NO_CUPBOARD = "You are not facing a cupboard."
VOID = {
    s.FORWARD: "A wall is in the way.",
    s.TAKE_KEY: "No key lies here: stand on one first.",
    s.TALK: "Nobody is here: step onto a person's tile first.",
    s.UNLOCK_CUPBOARD: _NO_CUPBOARD,
    s.TAKE_CARD: _NO_CUPBOARD,
    s.UNLOCK_DOOR: _NO_DOOR,
    s.CHECK: _NO_DOOR,
    s.OPEN: _NO_DOOR,
}
"""By action, unless `VOID_FACING` knows better."""
VOID_FACING = {
    (s.FORWARD, s.CLOSED_DOOR): "A closed door is in the way: open it first.",
    (s.FORWARD, s.LOCKED_DOOR): "A locked door is in the way: unlock it with keycard {chain}, then open it.",
    **{(s.FORWARD, cupboard): "A cupboard is in the way." for cupboard in _CUPBOARDS},
    (s.UNLOCK_CUPBOARD, s.LOCKED_CUPBOARD): "This cupboard needs key {chain}, which you do not carry.",
    (s.UNLOCK_CUPBOARD, s.FULL_CUPBOARD): "This cupboard is not locked: take its keycard.",
    (s.UNLOCK_CUPBOARD, s.BARE_CUPBOARD): "This cupboard is not locked, and it is empty.",
    (s.TAKE_CARD, s.LOCKED_CUPBOARD): "This cupboard is locked: unlock it with key {chain} first.",
    (s.TAKE_CARD, s.BARE_CUPBOARD): "This cupboard is empty.",
    (s.UNLOCK_DOOR, s.LOCKED_DOOR): "This door needs keycard {chain}, which you do not carry.",
    (s.UNLOCK_DOOR, s.CLOSED_DOOR): "This door is not locked: open it.",
    (s.OPEN, s.LOCKED_DOOR): "This door is locked: unlock it with keycard {chain} first.",
    **{(action, s.OPEN_DOOR): "This door is already open." for action in (s.UNLOCK_DOOR, s.CHECK, s.OPEN)},
}
"""By action and the tile ahead."""


class RescueGuide(Guide):
    def goal(self, episodes: ArrayEpisodes) -> str:
        state = episodes.states[0]
        people = {1: "the one person", 2: "both people"}.get(_everyone(state), f"all {_everyone(state)} people")
        sentences = [
            f"Lead {people} to an exit within {counted(state['step_limit'], 'step')}: stand on a person's tile and "
            "talk, and they follow. Leaving anyone behind loses."
        ]
        if state["fire_period"]:
            sentences.append(
                f"Fire kills. It spreads every {state['fire_period']} steps, and when a hot door is opened."
            )
        if state["dead"] and not state["ending"]:
            sentences.append("Someone has died, so this episode can no longer be won.")
        return " ".join(sentences)

    def scene(self, episodes: ArrayEpisodes) -> Json:
        state = episodes.states[0]
        in_sight = (state["cell"] + s.WINDOW)[state["in_sight"] > 0]
        checked = np.flatnonzero(state["reading"]).tolist()
        counts = ("heading", "steps", "step_limit", "missing", "following", "dead", "fire_period")
        return {name: int(state[name]) for name in counts} | {
            "at": s.position(state["cell"]),
            "remembered": _map(state["known"], state["known_chain"]),
            "true": _map(state["tile"], state["chain"]),
            "in_sight": [s.position(cell) for cell in in_sight],
            "readings": [[*s.position(at), READINGS[state["reading"][at]]] for at in checked],
            "keys": np.flatnonzero(state["keys"]).tolist(),
            "cards": np.flatnonzero(state["cards"]).tolist(),
        }

    def actions(self, episodes: ArrayEpisodes) -> list[Control]:
        possible = {s.WAIT, *np.flatnonzero(episodes.states[0]["possible"]).tolist()}
        return [control._replace(possible=control.action in possible) for control in CONTROLS]

    def words(self, action: int, episodes: ArrayEpisodes) -> str:
        return WORDS[action]

    def feedback(self, before: ArrayEpisodes, action: int, after: ArrayEpisodes) -> str | None:
        old, new = before.states[0], after.states[0]
        if new["worked"]:
            useless = action == s.TAKE_KEY and old["chain"][old["cell"]] == s.NO_CHAIN
            return "That key fits no lock." if useless else None
        if _in_fire(new):
            return "The fire reached you first."
        ahead = s.beside(old)
        tile = int(old["tile"][ahead])
        if old["possible"][action]:
            return f"The fire destroyed the {NAMES[tile]} first."
        return VOID_FACING.get((action, tile), VOID[action]).format(chain=old["chain"][ahead])

    def verdict(self, episodes: ArrayEpisodes) -> Verdict:
        state = episodes.states[0]
        steps = counted(state["steps"], "step")
        people = f"People: {state['following']} following, {state['missing']} missing, {state['dead']} dead."
        if state["ending"] == Ending.SUCCESS:
            return Verdict("Everyone rescued", f"You led {state['following']} of {_everyone(state)} out in {steps}.")
        if state["ending"] == Ending.TIMEOUT:
            return Verdict("Out of time", f"You were still inside after the {steps} allowed. {people}")
        if not _in_fire(state):
            return Verdict("Someone left behind", f"You stepped onto an exit after {steps}. {people}")
        if state["backdraught"]:
            cause = "You opened a hot door, and the fire surged over you"
        else:
            cause = "You stepped into the fire" if state["worked"] else "The fire spread to your tile"
        return Verdict("Caught by the fire", f"{cause}, after {steps}. {people}")


def _everyone(state: s.State) -> int:
    return int(state["missing"] + state["following"] + state["dead"])


def _in_fire(state: s.State) -> bool:
    return bool(state["tile"][state["cell"]] == s.FIRE)


def _map(tiles: Any, chains: Any) -> Json:
    """The tiles as `[y][x]`, and each chain number as `[x, y, number]`."""
    numbered = np.flatnonzero(chains != s.NO_CHAIN).tolist()
    return {"tiles": site(tiles).tolist(), "chains": [[*s.position(cell), int(chains[cell])] for cell in numbered]}


GUIDE = RescueGuide
