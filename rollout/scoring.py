"""The one scoring of groups, for training and datasets alike: answers in, rewards and advantages out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError
from pyre_sim.limits import check_limit
from pyre_sim.user_files import Settings, validated
from pyre_sim.world import Episodes, Rows, World, as_actions
from reward.text import NO_TRAINER
from rollout.forks import OWN_CONTINUATIONS, ForkSettings, fork_returns
from rollout.policies.base import Policy
from rollout.policies.loading import identify, load_policy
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


def weighted_mean(values: Numbers, weights: Numbers | None) -> Any:
    """Along the first axis, without the skipped values."""
    return np.ma.filled(np.ma.average(np.ma.masked_invalid(values), axis=0, weights=weights), 0)


def spread(values: Numbers, weights: Numbers | None) -> Any:
    """The standard deviation along the first axis, never 0: a sample's, or with `weights` the distribution's own."""
    if weights is not None:
        return np.sqrt(weighted_mean((values - weighted_mean(values, weights)) ** 2, weights)) + SPREAD_FLOOR
    return np.ma.filled(np.ma.masked_invalid(values).std(axis=0, ddof=1), 0) + SPREAD_FLOOR


@contextmanager
def _naming_the_setting() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"fork.continuation takes {', '.join(OWN_CONTINUATIONS)} or a policy: {error}") from error


class AnswerScorer:
    """The rewards that an answer gets by itself, and the advantages that follow from any rewards."""

    def __init__(self, rewards: Rewards, scaling: Scaling) -> None:
        self.scaling = scaling
        self.weights = rewards.weights
        self.digests = rewards.digests
        self.rubrics = rewards.rubrics
        self.trainer_arguments = NO_TRAINER
        """What the rewards on text are told of the trainer."""
        self._text = rewards.text

    def with_format_penalty(self, table: Numbers, answers: Sequence[Answer]) -> Numbers:
        if FORMAT_PENALTY not in self.weights:
            return table
        return np.column_stack([table, [0.0 if answer.readable else -1.0 for answer in answers]])

    def with_text_rewards(self, rewards: Sequence[Numbers], groups: Sequence[Sequence[Answer]]) -> list[Numbers]:
        """Like TRL's, these functions are called once, on whole groups."""
        table = np.concatenate(rewards)
        for reward in self._text.values():
            replies = [as_reply(answer) for group in groups for answer in group]
            table = np.column_stack([table, reward(replies, self.trainer_arguments)])
        return np.split(table, np.cumsum(list(map(len, groups)))[:-1])

    def totals(self, rewards: Numbers) -> Numbers:
        return np.where(np.isnan(rewards), 0, rewards) @ list(self.weights.values())[: rewards.shape[1]]

    def advantages(self, groups: Sequence[Numbers], weights: Sequence[Numbers | None]) -> list[Numbers]:
        """Of each group's rewards, and its answers' weights if it has them.

        Under some `Scaling`, they depend on the other groups too.
        """
        if self.scaling.multi_objective_aggregation == "normalize_then_sum":
            groups = [
                (each - weighted_mean(each, w)) / spread(each, w) for each, w in zip(groups, weights, strict=True)
            ]
        return self.scaled(list(map(self.totals, groups)), weights)

    def scaled(self, totals: Sequence[Numbers], weights: Sequence[Numbers | None] = ()) -> list[Numbers]:
        """Each group's totals less their mean, and divided as `scaling` says."""
        weights, summed = weights or [None] * len(totals), self.scaling.multi_objective_aggregation
        scale = "batch" if summed == "normalize_then_sum" else self.scaling.scale_rewards
        given = [w for w in weights if w is not None]
        shared = spread(np.concatenate(totals), np.concatenate(given) if given else None) if scale == "batch" else 1
        return [
            (each - np.average(each, weights=w)) / (spread(each, w) if scale == "group" else shared)
            for each, w in zip(totals, weights, strict=True)
        ]


class GroupScorer(AnswerScorer):
    """Scores the answers to a decision by playing them on forks."""

    def __init__(
        self, world: World, rewards: Rewards, fork: ForkSettings, scaling: Scaling, trust_remote_code: bool = False
    ) -> None:
        world.require("forking", "scoring a group of answers")
        check_limit(fork.futures, world.max_futures, "futures (fork.futures) in this world")
        if fork.continuation == "explorer":
            world.require("explorer", "'fork.continuation: explorer'")
        if fork.continuation == "stand-in":
            world.require("labels", "'fork.continuation: stand-in'")
        if fork.teacher:
            with _naming_the_setting():
                identify(fork.continuation, world)
        super().__init__(rewards, scaling)
        self.fork = fork
        self._world = world
        self._trust_remote_code = trust_remote_code

    @cached_property
    def teacher(self) -> Policy | None:
        """Loaded on first use, when each rank has its device. It starts no engine, which would take the whole GPU."""
        if not self.fork.teacher:
            return None
        with _naming_the_setting():
            return load_policy(
                self.fork.continuation, self._world, sampler="transformers", trust_remote_code=self._trust_remote_code
            )

    def portable_fork(self) -> ForkSettings:
        """With the teacher named by its weights, which are the same on every machine, and not by its path."""
        if not self.teacher:
            return self.fork
        name = "@".join(identify(self.fork.continuation, self._world).values())
        return self.fork.model_copy(update={"continuation": name})

    def action_rewards(
        self, episodes: Episodes, rows: Rows, groups: Sequence[Sequence[Answer]], policy: Policy
    ) -> tuple[list[Numbers], int]:
        """Each group's unweighted rewards as `[answer, name]`, all but those on the text; and the forks' steps.

        `policy` plays the forks on, unless there is a teacher.
        """
        answers, sizes = [answer for group in groups for answer in group], list(map(len, groups))
        actions = as_actions([answer.action for answer in answers])
        if self.teacher:
            self.teacher.forget()
        continuation = self.teacher or policy
        table, steps = fork_returns(
            episodes, np.repeat(rows, sizes), actions, continuation, self.rubrics, self.fork, answers
        )
        return np.split(self.with_format_penalty(table, answers), np.cumsum(sizes)[:-1]), steps
