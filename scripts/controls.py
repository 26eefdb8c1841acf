"""Controls that learn nothing, and read only a prompt's text.

`python scripts/controls.py CONTROL STYLE MEMORY EPISODES [WORLD]` prints what `pyre-rl eval --json` would.
"""

import json
import re
import sys
from collections.abc import Callable
from math import inf
from typing import Any

from pyre_sim import load_world
from pyre_sim.numbers import NUMBERS
from pyre_sim.pyre.state import DIRECTIONS
from pyre_sim.pyre.world import PyreWorld
from pyre_sim.world import Episodes, Memory, Rows, Style, World, as_actions
from rollout import evaluate
from rollout.policies.base import Policy, Turn
from rollout.policies.text import decision_seeds
from rollout.seeds import hashed


def word_count(text: str, label: str) -> float:
    return len(re.findall(rf"\b{label}\b", text))


def smallest_distance(text: str, label: str) -> float:
    """For Pyre's lean narrative."""
    stated = re.search(rf"([\w-]+) (?:steps? )?going {label}", text)
    return -NUMBERS.index(stated[1]) if stated and stated[1] in NUMBERS else -inf


CONTROLS = {"word-count": word_count, "smallest-distance": smallest_distance}


class Control(Policy):
    """Takes the label of the highest merit, in a building only a direction, and breaks ties at random."""

    def __init__(self, world: World, merit: Callable[[str, str], float], style: Style, memory: Memory) -> None:
        self._idle = world.idle_action
        self._merit = merit
        self._style = style
        self._memory = memory
        self._weighed = DIRECTIONS if isinstance(world, PyreWorld) else world.labels

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        views, actions = episodes.views(rows, self._style, self._memory, labelled=True), []
        for view, seed in zip(views, decision_seeds(episodes, rows), strict=True):
            ranked = [
                (self._merit(view.text, label), hashed(seed, label), action)
                for label, action in view.choices
                if label in self._weighed
            ]
            actions.append(max(ranked)[-1] if ranked else self._idle)
        return Turn(as_actions(actions))

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"prompt": {"style": self._style, "memory": self._memory}}


if __name__ == "__main__":
    name, style, memory, episodes, *world_name = sys.argv[1:]
    world = load_world(*world_name)
    control = Control(world, CONTROLS[name], style, memory)
    for difficulty in world.reported_difficulties:
        print(json.dumps(evaluate(world, control, difficulty, int(episodes))))
