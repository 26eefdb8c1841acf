"""The one scoring of groups, for training and datasets alike: answers in, rewards and advantages out."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from pyre_sim.errors import UsageError
from pyre_sim.user_files import Settings
from pyre_sim.world import Episodes, Rows, World, as_actions
from reward import Scorer
from rollout.forks import ForkSettings, fork_returns
from rollout.policies.base import Policy, ScriptedPolicy
from rollout.prompts.text import Answer

Numbers = NDArray[np.float64]
FORMAT_PENALTY = "format_penalty"
SPREAD_FLOOR = 1e-4
"""TRL's, added to a standard deviation before dividing by it."""


class RewardSettings(Settings):
    weights: dict[str, float] = Field(default_factory=dict)
    """By name. The outcome weighs 2 and all else 1, unless given."""
    custom: dict[str, str] = Field(default_factory=dict)
    """A name for each rubric of your own, and where it is: `file.py:function` or `module:function`."""
    format_penalty: float = Field(default=1.0, ge=0)
    """What an unreadable free answer pays, beside the step that it wastes."""


class Scaling(Settings):
    """How rewards become advantages. The names and the formulas are those of TRL's `GRPOConfig`."""

    scale_rewards: Literal["none", "group", "batch"] = "none"
    multi_objective_aggregation: Literal["sum_then_normalize", "normalize_then_sum"] = "sum_then_normalize"


def _spread(values: Numbers) -> Any:
    """The sample standard deviation along the first axis, without the skipped values, and never 0."""
    return np.ma.filled(np.ma.masked_invalid(values).std(axis=0, ddof=1), 0) + SPREAD_FLOOR


class GroupScorer:
    def __init__(
        self, world: World, reward: RewardSettings, fork: ForkSettings, scaling: Scaling, free_answers: bool
    ) -> None:
        world.require("forking", "scoring a group of answers")
        if fork.continuation == "explorer":
            world.require("explorer", "'fork.continuation: explorer'")
        if FORMAT_PENALTY in reward.custom:
            raise UsageError(f"the rubric name {FORMAT_PENALTY!r} is taken: give your own another")
        self.fork = fork
        self.scaling = scaling
        self._explorer = ScriptedPolicy(world, "explorer")
        self._rubrics = Scorer(world, reward.weights, reward.custom)
        self.weights = dict(zip(self._rubrics.names, self._rubrics.weights.tolist(), strict=True))
        """By name, in the order of the rewards' columns."""
        if free_answers:
            self.weights[FORMAT_PENALTY] = reward.format_penalty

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
