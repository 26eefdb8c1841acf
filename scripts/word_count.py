"""A control that learns nothing: it goes the way that the brief names most often.

`python scripts/word_count.py MEMORY EPISODES` prints what `pyre-rl eval --json` would.
"""

import json
import sys
from typing import Any

import numpy as np

from pyre_sim import load_world
from pyre_sim.pyre.state import DIRECTIONS
from pyre_sim.world import Episodes, Memory, Rows
from rollout import evaluate
from rollout.policy import Policy, Turn
from rollout.seeds import hashed
from rollout.text_policy import decision_seeds

WORLD = load_world()


class WordCount(Policy):
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        views, actions = episodes.views(rows, "brief", self._memory, labelled=True), []
        for view, seed in zip(views, decision_seeds(episodes, rows), strict=True):
            ways = [choice for choice in view.choices if choice.label in DIRECTIONS]
            ranked = [(view.text.count(way.label), hashed(seed, way.label), way.action) for way in ways]
            actions.append(max(ranked)[-1] if ranked else WORLD.idle_action)
        return Turn(np.array(actions))

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"prompt": {"style": "brief", "memory": self._memory}}


if __name__ == "__main__":
    for difficulty in WORLD.reported_difficulties:
        print(json.dumps(evaluate(WORLD, WordCount(sys.argv[1]), difficulty, int(sys.argv[2]))))
