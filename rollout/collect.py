"""Sampling and scoring a group of answers for each decision. It needs no trainer and no other process."""

from collections.abc import Iterator
from typing import NamedTuple

from pyre_sim.world import Actions, Episodes, Rows, as_actions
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
            figures = group.rewards.tolist(), group.totals.tolist(), group.advantages.tolist()
            for answer, rewards, total, advantage in zip(group.answers, *figures, strict=True):
                named = dict(zip(self.reward_names, rewards, strict=True))
                yield Row(number, answer, named, total, advantage, self.policy_version)


def collect(
    episodes: Episodes, rows: Rows, policy: TextPolicy, scorer: GroupScorer, group_size: int, policy_version: int = 0
) -> Batch:
    """A group for the present decision of each of `rows`. The episodes stay as they are."""
    answers = policy.answers(episodes, rows, group_size)
    rewards, fork_steps = scorer.rewards(episodes, rows, answers, policy)
    seeds, steps = episodes.seeds[rows].tolist(), episodes.steps[rows].tolist()
    groups = map(Group, seeds, steps, answers, rewards, map(scorer.totals, rewards), scorer.advantages(rewards))
    return Batch(list(groups), tuple(scorer.weights), policy_version, fork_steps)
