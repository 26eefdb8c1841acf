"""Sampling and scoring a group of answers for each decision. It needs no trainer and no other process."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyre_sim.world import Actions, Episodes, Rows, as_actions
from rollout.all_actions import listed_choices, weights_of
from rollout.policies.stand_in import StandIn
from rollout.policies.text import TextPolicy
from rollout.prompts.text import Answer
from rollout.scoring import GroupScorer, Numbers

FLAT_WITHIN = 1e-6


class Group(NamedTuple):
    """The answers to one decision."""

    seed: int
    step: int
    answers: list[Answer]
    rewards: Numbers
    """Unweighted, as `[answer, name]`."""
    totals: Numbers
    advantages: Numbers
    weights: Numbers | None = None
    """Of answers that were listed, not drawn: how many draws each stands for. Their mean is 1."""
    difficulty: str | None = None
    """Episodes do not know theirs, so whoever started them fills it in."""

    @property
    def flat(self) -> bool:
        """A zero-advantage group, which gives no policy gradient."""
        return bool(self.totals.max() - self.totals.min() < FLAT_WITHIN)


class Row(NamedTuple):
    group: int
    answer: Answer
    """With its messages, its token ids and the sampler's log-probabilities."""
    rewards: dict[str, float]
    total: float
    advantage: float
    policy_version: int
    weight: float = 1.0


class Batch(NamedTuple):
    groups: list[Group]
    reward_names: tuple[str, ...]
    policy_version: int
    """How many updates the sampled weights had had."""
    fork_steps: int

    @property
    def first_actions(self) -> Actions:
        """What the live episodes go on with, whatever its reward."""
        return as_actions([group.answers[0].action for group in self.groups])

    def rows(self) -> Iterator[Row]:
        for number, group in enumerate(self.groups):
            weights = np.ones(len(group.answers)) if group.weights is None else group.weights
            figures = group.rewards.tolist(), group.totals.tolist(), group.advantages.tolist(), weights.tolist()
            for answer, rewards, total, advantage, weight in zip(group.answers, *figures, strict=True):
                named = dict(zip(self.reward_names, rewards, strict=True))
                yield Row(number, answer, named, total, advantage, self.policy_version, weight)


def make_stand_in(policy: TextPolicy, scorer: GroupScorer) -> StandIn | None:
    """If the forks need one. Give the same one to each `collect` of that policy."""
    if scorer.fork.continuation != "stand-in":
        return None
    return StandIn(policy.writer, scorer.fork.futures, policy.temperature or 1.0)


def collect(
    episodes: Episodes,
    rows: Rows,
    policy: TextPolicy,
    scorer: GroupScorer,
    group_size: int,
    policy_version: int = 0,
    *,
    stand_in: StandIn | None = None,
    all_actions: bool = False,
) -> Batch:
    """A group for the present decision of each of `rows`. The episodes stay as they are."""
    answers = policy.answers(episodes, rows, 1 if all_actions else group_size)
    if stand_in:
        stand_in.learn(episodes, rows, answers if policy.draws_groups else [group[:1] for group in answers])
    weights: list[Numbers | None] = [None] * len(rows)
    if all_actions:
        views = policy.writer.views(episodes, rows)
        answers = [listed_choices(view, drawn, group_size) for view, [drawn] in zip(views, answers, strict=True)]
        weights = list(map(weights_of, answers))
    rewards, fork_steps = scorer.rewards(episodes, rows, answers, stand_in or policy)
    seeds, steps = episodes.seeds[rows].tolist(), episodes.steps[rows].tolist()
    totals, advantages = map(scorer.totals, rewards), scorer.advantages(rewards, weights)
    groups = map(Group, seeds, steps, answers, rewards, totals, advantages, weights)
    return Batch(list(groups), tuple(scorer.weights), policy_version, fork_steps)
