"""Playing: prompts, policies, samplers, forks and evaluation. Importing it registers each world with Gymnasium."""

from functools import partial

import gymnasium

from pyre_sim.packages import claim, report_missing
from pyre_sim.registry import WORLDS

claim("reward")

from rollout.evaluation.episodes import evaluate  # noqa: E402
from rollout.policies.endpoint import Endpoint  # noqa: E402
from rollout.policies.loading import load_policy  # noqa: E402

__all__ = ["Endpoint", "evaluate", "load_policy"]
__getattr__ = partial(report_missing, __name__)

for _world in WORLDS:
    gymnasium.register(
        f"{''.join(filter(str.isalnum, _world.title()))}-v0",
        entry_point="rollout.environments.gym_env:WorldEnv",
        vector_entry_point="rollout.environments.gym_env:WorldVectorEnv",
        kwargs={"world": _world},
    )
