"""A control that learns nothing: it takes the label that the brief names most often, and in Pyre only a direction.

`python scripts/word_count.py MEMORY EPISODES [WORLD]` prints what `pyre-rl eval --json` would.
"""

import json
import re
import sys
from typing import Any

from pyre_sim import load_world
from pyre_sim.pyre.state import DIRECTIONS
from pyre_sim.world import Episodes, Memory, Rows, World, as_actions
from rollout import evaluate
from rollout.policies.base import Policy, Turn
from rollout.policies.text import decision_seeds
from rollout.seeds import hashed


class WordCount(Policy):
    def __init__(self, world: World, memory: Memory) -> None:
        self._idle, self._memory = world.idle_action, memory
        self._counted = DIRECTIONS if world.name == "pyre" else world.labels

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        views, actions = episodes.views(rows, "brief", self._memory, labelled=True), []
        for view, seed in zip(views, decision_seeds(episodes, rows), strict=True):
            ranked = [
                (len(re.findall(rf"\b{label}\b", view.text)), hashed(seed, label), action)
                for label, action in view.choices
                if label in self._counted
            ]
            actions.append(max(ranked)[-1] if ranked else self._idle)
        return Turn(as_actions(actions))

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"prompt": {"style": "brief", "memory": self._memory}}


if __name__ == "__main__":
    world = load_world(*sys.argv[3:])
    for difficulty in world.reported_difficulties:
        print(json.dumps(evaluate(world, WordCount(world, sys.argv[1]), difficulty, int(sys.argv[2]))))
