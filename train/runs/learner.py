"""What a run needs of a learning method."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rollout.policies.model import Group, ModelPolicy
from train.trl_bridge.samplers import TrainingSampler


class Learner:
    """A trainer, and the policy that it trains. As it stands, this suits a method that learns from a dataset."""

    def __init__(self, trainer: Any, policy: ModelPolicy, sampler: TrainingSampler) -> None:
        self.trainer, self.policy, self.sampler = trainer, policy, sampler
        self.groups: list[Group] = []
        self.rewards = np.empty((0, 0))
        """Of the latest groups: the weighted totals, as `[decision, sample]`."""

    @property
    def decisions_per_update(self) -> float:
        args = self.trainer.args
        return args.per_device_train_batch_size * args.gradient_accumulation_steps * args.world_size

    @property
    def can_pause(self) -> bool:
        """Whether a checkpoint made now would resume exactly."""
        return True

    def figures(self) -> dict[str, float]:
        return {}

    def state(self) -> dict[str, Any]:
        """What this rank needs to resume, beside the trainer's own files."""
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:
        pass
