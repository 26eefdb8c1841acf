"""Whether today's rubrics would give a stored group's forks the returns that they had."""

import numpy as np

from pyre_rl.viewer.live import Json, read_action
from pyre_sim.world import Episodes, World, as_actions
from reward import Scorer
from rollout.forks import ForkSettings, fork_returns
from rollout.policies.base import ScriptedPolicy

STEPS_CHECKED = 8
MOST_FORK_STEPS = 100_000
"""For one group. A request must stay quick, whatever the file says."""


def steps_to_rescore(steps: int) -> set[int]:
    """Counted from 1, and spread from the first step to the last."""
    return set(np.linspace(1, steps, STEPS_CHECKED).round().astype(int).tolist())


def forks_differ(world: World, episodes: Episodes, group: Json) -> bool:
    """False where they cannot be played again: the policy that continued them is not here, nor a user's rewards."""
    forks, settings, scorer = group["forks"], ForkSettings(**group["settings"]), Scorer(world)
    if (
        settings.continuation not in ("explorer", "none")
        or len(forks) * settings.futures * settings.horizon > MOST_FORK_STEPS
    ):
        return False
    actions, rows = as_actions([read_action(world, fork["action"]) for fork in forks]), np.zeros(len(forks), np.int64)
    today, _ = fork_returns(episodes, rows, actions, ScriptedPolicy(world, "explorer"), scorer, settings)
    stored = np.array([[fork["rubrics"].get(name) for name in scorer.names] for fork in forks], np.float64)
    return not np.allclose(today, stored, atol=1e-6)
