"""What an update on whole conversations costs as they grow.

    python scripts/history_cost.py TURNS [KEY=VALUE ...]

It makes two updates on four episodes of exactly that many turns, and reports the second.
"""

import json
import resource
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import pyre_rl
from rollout.sampling.prefix_tree import Tree
from train.config.loading import load_config
from train.config.task import make_task
from train.runs.driver import run_training
from train.runs.folder import RunFolder

TURNS = int(sys.argv[1])
CONFIG = {
    "world": "patrol",
    "grouping": "episode",
    "prompt": {"history": "all", "answers": "choice"},
    "evaluation": {"episodes": 0, "validate_every": 0},
    "lora": {"top_layers": 8},
    "trainer": {"max_steps": 2, "num_generations": 4, "per_device_train_batch_size": 4},
}


@pyre_rl.register_world
class Patrol:
    """No two episodes see the same, so that they share nothing."""

    actions = ("left", "right")

    def reset(self, seed: int | None = None) -> tuple[str, dict[str, Any]]:
        self.turns = 0
        return self._view(), {}

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        self.turns += 1
        return self._view(), float(action == "left"), self.turns == TURNS, False, {}

    def _view(self) -> str:
        return f"Room {Random().randrange(100, 1000)} is quiet. A corridor leads to the left, and another to the right."


with TemporaryDirectory() as run:
    learner = run_training(make_task(load_config(CONFIG, sys.argv[2:])), Path(run))
    last = RunFolder(Path(run)).metrics()[-1]
assert learner.batch
prompts = [row.answer.request.prompt_ids for row in learner.batch.rows() if row.answer.request]
figures = {
    "turns": TURNS,
    "distinct_tokens": len(Tree(prompts)),
    "tokens_if_each_turn_ran_alone": sum(map(len, prompts)),
    **{f"seconds_{part}": last[f"time/{part}"] for part in ("simulator", "sampler", "update")},
    "peak_gib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
}
print(json.dumps(figures))
