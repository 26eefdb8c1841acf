"""Sampling and scoring a group of answers for each decision. It needs no trainer and no other process."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pyre_sim.world import Actions, Episodes, Rows, as_actions
from rollout.all_actions import kept_with_best_call, listed_choices, written_calls
from rollout.policies.model import ModelPolicy
from rollout.policies.stand_in import StandIn
from rollout.policies.text import TextPolicy
from rollout.prompts.text import Answer
from rollout.scoring import GroupScorer, Numbers

FLAT_WITHIN = 1e-6


class Place(NamedTuple):
    """Where an answer was given, in a group of whole episodes."""

    member: int
    """Which of the group's episodes."""
    step: int
    observation: str


class Result(NamedTuple):
    """How an episode ended."""

    difficulty: str
    success: bool
    grade: float


class Group(NamedTuple):
    """The answers to one decision, or else all those of several episodes from one start, episode by episode."""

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
    places: Sequence[Place] = ()
    """One for each answer, in a group of whole episodes."""

    @property
    def flat(self) -> bool:
        """A zero-advantage group, which gives no policy gradient."""
        if self.places:
            return bool(np.abs(self.advantages).max() < FLAT_WITHIN)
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
    place: Place | None = None


class Batch(NamedTuple):
    groups: list[Group]
    reward_names: tuple[str, ...]
    policy_version: int
    """How many updates the sampled weights had had."""
    fork_steps: int
    all_actions: bool = False
    results: Sequence[Result] = ()
    failed: int = 0
    """Of whole episodes: how each one ended, and how many were lost to their environment."""

    @property
    def first_actions(self) -> Actions:
        """What the live episodes go on with, whatever its reward."""
        return as_actions([group.answers[0].action for group in self.groups])

    def rows(self) -> Iterator[Row]:
        for number, group in enumerate(self.groups):
            weights = np.ones(len(group.answers)) if group.weights is None else group.weights
            figures = group.rewards.tolist(), group.totals.tolist(), group.advantages.tolist(), weights.tolist()
            places: Sequence[Place | None] = group.places or [None] * len(group.answers)
            for answer, place, rewards, total, advantage, weight in zip(group.answers, places, *figures, strict=True):
                named = dict(zip(self.reward_names, rewards, strict=True))
                yield Row(number, answer, named, total, advantage, self.policy_version, weight, place)


def make_stand_in(policy: TextPolicy, scorer: GroupScorer) -> StandIn | None:
    """If the forks need one. Give the same one to each `collect` of that policy."""
    if scorer.fork.continuation != "stand-in":
        return None
    return StandIn(policy.writer, scorer.fork.futures, policy.temperature or 1.0, scorer.fork.stand_in_fit)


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
    listing = all_actions and policy.writer.chooses
    answers: Sequence[list[Answer]] = policy.answers(episodes, rows, 1 if listing else group_size)
    if stand_in:
        stand_in.learn(episodes, rows, answers if policy.draws_groups else [group[:1] for group in answers])
    weights: Sequence[Numbers | None] = [None] * len(rows)
    asked = zip(policy.writer.views(episodes, rows), answers, strict=True) if all_actions else ()
    if listing:
        answers, weights = zip(*(listed_choices(view, drawn, group_size) for view, [drawn] in asked), strict=True)
    elif all_actions:
        assert isinstance(policy, ModelPolicy)
        answers = [[*drawn, *written_calls(view, drawn, policy)] for view, drawn in asked]
    rewards, fork_steps = scorer.action_rewards(episodes, rows, answers, stand_in or policy)
    if all_actions and not listing:
        kept = [kept_with_best_call(scorer.totals(table), group_size) for table in rewards]
        answers = [[group[index] for index in some] for group, some in zip(answers, kept, strict=True)]
        rewards = [table[some] for table, some in zip(rewards, kept, strict=True)]
    rewards = scorer.with_text_rewards(rewards, answers)
    seeds, steps = episodes.seeds[rows].tolist(), episodes.steps[rows].tolist()
    totals, advantages = map(scorer.totals, rewards), scorer.advantages(rewards, weights)
    groups = map(Group, seeds, steps, answers, rewards, totals, advantages, weights)
    return Batch(list(groups), tuple(scorer.weights), policy_version, fork_steps, all_actions)
