"""Groups of whole episodes from one start, for textbook GRPO and GiGPO. They need no fork and no script."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from pyre_sim.placing import Placements
from pyre_sim.user_files import Settings
from pyre_sim.world import Ending, World
from rollout.collect import Batch, Group, Place, Result
from rollout.policies.model import ModelPolicy
from rollout.scoring import AnswerScorer, Numbers
from rollout.transcript import transcribe


class GigpoSettings(Settings):
    """The defaults are those of Feng et al., 2025 (arXiv 2505.10978)."""

    discount: float = Field(default=0.95, ge=0, le=1)
    """Of the return from a step on."""
    weight: float = Field(default=1.0, ge=0)
    """Of the step's advantage, beside the episode's."""


def collect_episodes(
    world: World | Placements,
    seeds: Sequence[int],
    difficulties: Sequence[str],
    policy: ModelPolicy,
    scorer: AnswerScorer,
    group_size: int,
    policy_version: int = 0,
) -> Batch:
    """A group for each seed, with its advantages still zero. An episode whose environment failed is left out."""
    names = np.repeat(difficulties, group_size).tolist()
    episodes = world.reset(np.repeat(seeds, group_size), names)
    transcript = transcribe(episodes, policy.drawing_by_row(), scorer.rubrics, lambda count: None)
    kept = np.flatnonzero(~episodes.failed[transcript.rows])
    starts, members = np.divmod(transcript.rows, group_size)
    groups = []
    for start in np.unique(starts[kept]).tolist():
        own = kept[starts[kept] == start]
        answers = [transcript.answers[index] for index in own]
        [rewards] = scorer.with_text_rewards([scorer.with_format_penalty(transcript.scores[own], answers)], [answers])
        observations = (answer.prompt.observation for answer in answers)
        places = list(map(Place, members[own].tolist(), transcript.steps[own].tolist(), observations))
        totals = scorer.totals(rewards)
        group = Group(int(seeds[start]), 0, answers, rewards, totals, np.zeros(len(own)), places=places)
        groups.append(group._replace(difficulty=difficulties[start]))
    whole = np.flatnonzero(~episodes.failed)
    won, grades = (episodes.endings[whole] == Ending.SUCCESS).tolist(), episodes.grades(whole).tolist()
    results = list(map(Result, (names[row] for row in whole), won, grades))
    return Batch(groups, tuple(scorer.weights), policy_version, 0, results=results, failed=len(names) - len(whole))


def returns_of(group: Group) -> Numbers:
    """Each episode's plain sums, as `[episode, name]`. A reward that skipped all of its steps is NaN."""
    tables = np.split(group.rewards, np.cumsum(_lengths(group))[:-1])
    return np.array([np.where(np.isnan(table).all(axis=0), np.nan, np.nansum(table, axis=0)) for table in tables])


def _lengths(group: Group) -> list[int]:
    return np.unique([place.member for place in group.places], return_counts=True)[1].tolist()


def _returns_to_go(group: Group, discount: float) -> Numbers:
    returns = group.totals.copy()
    for index in reversed(range(len(returns) - 1)):
        if group.places[index].member == group.places[index + 1].member:
            returns[index] += discount * returns[index + 1]
    return returns


def _step_advantages(groups: Sequence[Group], scorer: AnswerScorer, discount: float) -> list[Numbers]:
    """Among the steps of a group that were taken from the same observation. A step with no peer gets 0."""
    peers: dict[tuple[int, str], list[int]] = defaultdict(list)
    for number, group in enumerate(groups):
        for index, place in enumerate(group.places):
            peers[number, place.observation].append(index)
    returns = [_returns_to_go(group, discount) for group in groups]
    compared = [(number, indices) for (number, _), indices in peers.items() if len(indices) > 1]
    advantages = [np.zeros(len(group.places)) for group in groups]
    scaled = scorer.scaled([returns[number][indices] for number, indices in compared]) if compared else []
    for (number, indices), values in zip(compared, scaled, strict=True):
        advantages[number][indices] = values
    return advantages


def episode_advantages(groups: Sequence[Group], scorer: AnswerScorer, gigpo: GigpoSettings | None) -> list[Numbers]:
    """Of each group's steps. Under some `Scaling`, they depend on the other groups too."""
    if not groups:
        return []
    by_episode = scorer.advantages(list(map(returns_of, groups)), [None] * len(groups))
    advantages = [np.repeat(each, _lengths(group)) for each, group in zip(by_episode, groups, strict=True)]
    if gigpo is None:
        return advantages
    by_step = _step_advantages(groups, scorer, gigpo.discount)
    return [whole + gigpo.weight * step for whole, step in zip(advantages, by_step, strict=True)]
