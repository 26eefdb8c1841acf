"""The forest fire behind the world interface."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyre_sim.array_world import ArrayWorld, Percepts, States
from pyre_sim.user_files import parse_mapping, read_text, validated
from pyre_sim.wildfire import actions, menu, rules, text
from pyre_sim.wildfire.features import features
from pyre_sim.wildfire.forest import cropped
from pyre_sim.wildfire.levels import LEVELS, Level
from pyre_sim.wildfire.picture import picture
from pyre_sim.wildfire.weather import WINDS
from pyre_sim.world import Actions, Memory, Style, Tile


class WildfireWorld(ArrayWorld):
    name = "wildfire"
    goal = "Put out the forest fire."
    label_guide = "Water its north, east, south or west side, dig up, right, down or left, or wait."
    choice_cue = "I choose"
    call_guide = "The calls are water(x, y), break(x, y) and wait()."
    call_example = actions.action_text(actions.code(actions.WATER, 3, 5))
    labels = menu.LABELS
    idle_action = actions.IDLE

    def __init__(self, levels: Mapping[str, Level] = LEVELS) -> None:
        self.levels = levels
        self.difficulties = tuple(levels)
        self.perceived, self.hidden = rules.fields(
            max(level.width for level in levels.values()), max(level.height for level in levels.values())
        )
        super().__init__()

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], source: str = "settings", name: str = "custom") -> Self:
        """A world whose only difficulty is `name`. Numbers may come as text; an error begins with `source`."""
        return cls({name: validated(Level, settings, source)})

    def with_scenario(self, path: Path) -> Self:
        return self.from_settings(parse_mapping(read_text(path), str(path)), str(path), path.stem)

    def start(self, states: States, difficulty: str) -> None:
        rules.start(states, self.levels[difficulty])

    def advance(self, states: States, actions: Actions) -> Mapping[str, ArrayLike]:
        return rules.advance(states, actions)

    def offers(self, percepts: Percepts) -> tuple[ArrayLike, ArrayLike]:
        offered = menu.menu(percepts)
        return offered.actions, offered.legal

    def describe(self, percept: Any, style: Style, memory: Memory, labelled: bool) -> str:
        """The whole forest is in view, so there is nothing to remember."""
        return {"narrative": text.narrative, "lean": text.lean, "brief": text.brief}[style](percept, labelled)

    def explore(self, percepts: Percepts, luck: NDArray[np.float64]) -> ArrayLike:
        return menu.explore(percepts)

    def features(self, percepts: Percepts) -> NDArray[Any]:
        return features(percepts)

    def draw(self, state: Any) -> list[list[Tile]]:
        return picture(state)

    def report(self, state: Any) -> dict[str, Any]:
        return {
            "grid": cropped(state).ravel().tolist(),
            "width": int(state["width"]),
            "height": int(state["height"]),
            "step": int(state["steps"]),
            "wind_dir": WINDS[state["wind"]],
            "humidity": float(state["humidity"]),
            "burning_count": int(state["burning"]),
            "burned_count": int(state["ash"]),
            "remaining_water": int(state["water"]),
            "remaining_breaks": int(state["breaks"]),
        }

    def truth(self, state: Any) -> dict[str, Any]:
        """What a server's state adds to an observation. Not for prompts."""
        return {
            "total_burned": int(state["ash"]),
            "total_extinguished": int(state["extinguished"]),
            "last_action": self.action_text(state["last_action"]).partition("(")[0] if state["steps"] else "reset",
            "burn_timers": cropped(state, "timers").ravel().tolist(),
        }

    def parse_action(self, text: str) -> int | None:
        return actions.parse_action(text)

    def action_text(self, action: int) -> str:
        return actions.action_text(int(action))
