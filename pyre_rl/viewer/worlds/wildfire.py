"""The forest fire, explained."""

from typing import Any, NamedTuple

import numpy as np

from pyre_rl.viewer.worlds.base import ARROWS, Control, Guide, Json, Verdict, counted
from pyre_sim.array_world import ArrayEpisodes
from pyre_sim.wildfire.actions import BREAK, IDLE, NOWHERE, VERBS, WAIT, WATER, decode
from pyre_sim.wildfire.forest import ASH, BURNING, DAMP, FIREBREAK, cropped
from pyre_sim.wildfire.menu import SIDES, WATER_LABELS, menu
from pyre_sim.wildfire.weather import WINDS
from pyre_sim.world import Ending, as_actions


class Tool(NamedTuple):
    stock: str
    """The field that counts what is left."""
    words: str
    group: str
    keys: tuple[str, ...]
    """By the side of the fire."""
    used_up: str
    wasted: dict[int, str]
    """By the kinds of cell that it does not change."""


TOOLS = {
    WATER: Tool(
        stock="water",
        words="water",
        group="Water an end of the fire, or click a flame",
        keys=tuple(ARROWS[side] for side in WATER_LABELS),
        used_up="No water is left.",
        wasted={
            ASH: "Water does nothing to ash, and it was wasted.",
            FIREBREAK: "Water does nothing to a firebreak, and it was wasted.",
            DAMP: "That cell was already damp, and the water was wasted.",
        },
    ),
    BREAK: Tool(
        stock="breaks",
        words="cut a firebreak at",
        group="Cut a firebreak beside an end, or click a tree",
        keys=("w", "d", "s", "a"),
        used_up="No firebreaks are left.",
        wasted={
            ASH: "Ash cannot be cut, and a firebreak was wasted.",
            BURNING: "A burning cell cannot be cut, and a firebreak was wasted.",
            FIREBREAK: "That cell was already a firebreak, and another was wasted.",
        },
    ),
}
COUNTS = (
    *("width", "height", "steps", "max_steps", "burning", "ash", "ash_limit"),
    *("water", "water_capacity", "breaks", "break_capacity"),
)


class WildfireGuide(Guide):
    def goal(self, episodes: ArrayEpisodes) -> str:
        state = episodes.states[0]
        return (
            f"Leave nothing burning within {counted(state['max_steps'], 'step')}, with at most "
            f"{counted(state['ash_limit'], 'cell')} burnt. Water puts out a flame; firebreaks cannot burn. "
            "Flames you lack water for are doomed, and count as burnt."
        )

    def scene(self, episodes: ArrayEpisodes) -> Json:
        state = episodes.states[0]
        offers = [] if state["ending"] else self.actions(episodes)[:-1]
        return {name: int(state[name]) for name in COUNTS} | {
            "runs": _runs(cropped(state).ravel()),
            "wind": WINDS[state["wind"]],
            "humidity": float(state["humidity"]),
            "doomed": _doomed(state),
            "offers": [
                _landing(offer.action) | {"key": offer.key, "side": slot % SIDES}
                for slot, offer in enumerate(offers)
                if offer.action is not None and offer.possible
            ],
        }

    def actions(self, episodes: ArrayEpisodes) -> list[Control]:
        """Sides that share a cell all keep their key, though a policy is offered that cell only once."""
        state, offered = episodes.states[0], menu(episodes.states)
        has_cell = [*[state["burning"] > 0] * SIDES, *(offered.flames[0] > 0)]
        controls = []
        for slot, action in enumerate(offered.actions[0, :-1].tolist()):
            verb, x, y = _decoded(action)
            tool, side = TOOLS[verb], slot % SIDES
            if has_cell[slot]:
                words = f"{WATER_LABELS[side]} ({x},\N{NO-BREAK SPACE}{y})"
                controls.append(Control(action, words, tool.keys[side], bool(state[tool.stock]), tool.group))
            else:
                controls.append(Control(None, f"{WATER_LABELS[side]}: no cell", tool.keys[side], False, tool.group))
        return [*controls, Control(IDLE, "wait", "Space", group="Let a step pass")]

    def words(self, action: int, episodes: ArrayEpisodes) -> str:
        verb, x, y = _decoded(action)
        if verb == WAIT:
            return "wait"
        return f"{TOOLS[verb].words} {'no cell' if x == NOWHERE else (x, y)}"

    def feedback(self, before: ArrayEpisodes, action: int, after: ArrayEpisodes) -> str | None:
        state, (verb, x, y) = before.states[0], _decoded(action)
        if verb == WAIT:
            return None
        if x == NOWHERE:
            return "The call needs both an x and a y."
        if x >= state["width"] or y >= state["height"]:
            return f"That is outside the forest, which ends at ({state['width'] - 1}, {state['height'] - 1})."
        tool = TOOLS[verb]
        return tool.wasted.get(int(cropped(state)[y, x])) if state[tool.stock] else tool.used_up

    def verdict(self, episodes: ArrayEpisodes) -> Verdict:
        state = episodes.states[0]
        steps, burnt, limit = counted(state["steps"], "step"), counted(state["ash"], "cell"), state["ash_limit"]
        burning = counted(state["burning"], "cell")
        if state["ending"] == Ending.SUCCESS:
            return Verdict("Fire out", f"Nothing burns after {steps}. {burnt} burnt, within the limit of {limit:,}.")
        if state["ending"] == Ending.TIMEOUT:
            return Verdict("Out of time", f"The fire still burns in {burning} after the {steps} allowed.")
        if state["ash"] > limit:
            return Verdict("Too much burnt", f"{burnt} burnt, which is over the limit of {limit:,}.")
        water = f"water for only {state['water']}" if state["water"] else "no water left"
        return Verdict(
            "Beyond saving",
            f"{burnt} burnt, and the fire is in {burning} with {water}. "
            f"So at least {state['ash'] + _doomed(state):,} will burn, which is over the limit of {limit:,}.",
        )


def _decoded(action: int) -> list[int]:
    return [int(column[0]) for column in decode(as_actions([action]))]


def _landing(action: int) -> Json:
    verb, x, y = _decoded(action)
    return {"tool": VERBS[verb], "x": x, "y": y}


def _doomed(state: Any) -> int:
    """The burning cells that there is no water for."""
    return max(int(state["burning"] - state["water"]), 0)


def _runs(cells: Any) -> list[list[int]]:
    """Each run of equal cells as its kind and length, since most of a large forest is untouched."""
    starts = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1]])
    return np.column_stack([cells[starts], np.diff(starts, append=len(cells))]).tolist()


GUIDE = WildfireGuide
