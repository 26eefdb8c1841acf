"""Playing: prompts, policies, samplers, forks and evaluation. Importing it registers each world with Gymnasium."""

import gymnasium

from pyre_sim.registry import WORLDS
from rollout.evaluation.episodes import evaluate
from rollout.policies.endpoint import Endpoint
from rollout.policies.loading import load_policy

__all__ = ["Endpoint", "evaluate", "load_policy"]

for _world in WORLDS:
    gymnasium.register(
        f"{''.join(filter(str.isalnum, _world.title()))}-v0",
        entry_point="rollout.environments.gym_env:WorldEnv",
        vector_entry_point="rollout.environments.gym_env:WorldVectorEnv",
        kwargs={"world": _world},
    )
