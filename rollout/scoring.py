"""The one scoring of groups, for training and datasets alike: answers in, rewards and advantages out."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pyre_sim.user_files import Settings, validated
from pyre_sim.world import Episodes, Rows, World, as_actions
from reward.text import NO_TRAINER
from rollout.forks import ForkSettings, fork_returns
from rollout.policies.base import Policy, ScriptedPolicy
from rollout.prompts.text import Answer
from rollout.rewards import FORMAT_PENALTY, Rewards, as_reply

Numbers = NDArray[np.float64]
SPREAD_FLOOR = 1e-4
"""TRL's, added to a standard deviation before dividing by it."""


class Scaling(Settings):
    """How rewards become advantages. The names and the formulas are those of TRL's `GRPOConfig`."""

    scale_rewards: Literal["none", "group", "batch"] = "none"
    multi_objective_aggregation: Literal["sum_then_normalize", "normalize_then_sum"] = "sum_then_normalize"

    @classmethod
    def of_trainer(cls, options: Mapping[str, Any]) -> "Scaling":
        """TRL also takes true and false for `scale_rewards`."""
        given = {key: options[key] for key in cls.model_fields if key in options}
        if spelling := {"True": "group", "False": "none"}.get(str(given.get("scale_rewards"))):
            given["scale_rewards"] = spelling
        return validated(cls, given, "trainer")


def _spread(values: Numbers) -> Any:
    """The sample standard deviation along the first axis, without the skipped values, and never 0."""
    return np.ma.filled(np.ma.masked_invalid(values).std(axis=0, ddof=1), 0) + SPREAD_FLOOR


class GroupScorer:
    def __init__(self, world: World, rewards: Rewards, fork: ForkSettings, scaling: Scaling) -> None:
        world.require("forking", "scoring a group of answers")
        if fork.continuation == "explorer":
            world.require("explorer", "'fork.continuation: explorer'")
        self.fork = fork
        self.scaling = scaling
        self.weights = rewards.weights
        self.digests = rewards.digests
        self.trainer_arguments = NO_TRAINER
        """What the rewards on text are told of the trainer."""
        self._explorer = ScriptedPolicy(world, "explorer")
        self._rubrics = rewards.rubrics
        self._text = rewards.text

    def rewards(
        self, episodes: Episodes, rows: Rows, groups: Sequence[Sequence[Answer]], policy: Policy
    ) -> tuple[list[Numbers], int]:
        """Each group's unweighted rewards as `[answer, name]`, and the steps that the forks took."""
        answers, sizes = [answer for group in groups for answer in group], list(map(len, groups))
        actions = as_actions([answer.action for answer in answers])
        continuation = policy if self.fork.continuation == "policy" else self._explorer
        table, steps = fork_returns(episodes, np.repeat(rows, sizes), actions, continuation, self._rubrics, self.fork)
        if FORMAT_PENALTY in self.weights:
            table = np.column_stack([table, [0.0 if answer.readable else -1.0 for answer in answers]])
        for reward in self._text.values():
            table = np.column_stack([table, reward(list(map(as_reply, answers)), self.trainer_arguments)])
        return np.split(table, np.cumsum(sizes)[:-1]), steps

    def totals(self, rewards: Numbers) -> Numbers:
        return np.where(np.isnan(rewards), 0, rewards) @ list(self.weights.values())

    def advantages(self, groups: Sequence[Numbers]) -> list[Numbers]:
        """Of each group's rewards. Under some `Scaling`, they depend on the other groups too."""
        scale = self.scaling.scale_rewards
        if self.scaling.multi_objective_aggregation == "normalize_then_sum":
            means = (np.ma.masked_invalid(rewards).mean(axis=0).filled(0) for rewards in groups)
            groups = [(rewards - mean) / _spread(rewards) for rewards, mean in zip(groups, means, strict=True)]
            scale = "batch"
        totals = list(map(self.totals, groups))
        batch_spread = _spread(np.concatenate(totals)) if scale == "batch" else 1
        return [(each - each.mean()) / (_spread(each) if scale == "group" else batch_spread) for each in totals]
