"""Held-out episodes, and the figures that summarise them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import RunError, UsageError
from pyre_sim.world import Ending, World
from reward import Scorer
from rollout.evaluation.statistics import margin, wilson_interval
from rollout.evaluation.tallies import Tally, shares, tallies_by_episode, token_use
from rollout.evaluation.unrepeatable import play_keeping_episodes
from rollout.policies.base import Policy
from rollout.policies.text import TextPolicy
from rollout.seeds import Stream, episode_seeds
from rollout.transcript import Record, Transcript, episode_records, transcribe

BATCH_EPISODES = 1024


class Played(NamedTuple):
    """Finished episodes, a row each."""

    difficulties: NDArray[np.str_]
    endings: NDArray[np.uint8]
    steps: NDArray[np.int32]
    scores: NDArray[np.float64]
    unreadable: NDArray[np.int64]
    grades: NDArray[np.float64]
    failed: NDArray[np.bool_]
    tallies: NDArray[np.int64]
    """A column for each field of `Tally`."""

    @staticmethod
    def of(transcript: Transcript, difficulties: Sequence[str]) -> "Played":
        episodes = transcript.episodes
        scores = np.array([steps.sum(axis=0) for steps in transcript.by_episode(transcript.scores)])
        unreadable = transcript.rows[[step for step, answer in enumerate(transcript.answers) if not answer.readable]]
        counts = np.bincount(unreadable, minlength=len(episodes))
        grades = episodes.grades(np.arange(len(episodes)))
        endings, steps = episodes.endings.copy(), episodes.steps.copy()
        failed, tallies = episodes.failed.copy(), tallies_by_episode(transcript)
        return Played(np.array(difficulties), endings, steps, scores, counts, grades, failed, tallies)

    @staticmethod
    def of_records(world: World, records: Sequence[Record]) -> "Played":
        """With the world's own rubrics alone, and no grades."""
        names, episodes = Scorer(world).names, [record["steps"] for record in records]
        scores = [[[step["rubrics"].get(name, 0.0) for name in names] for step in steps] for steps in episodes]
        return Played(
            np.array([record["difficulty"] for record in records]),
            np.array([Ending[record["ending"].upper()] for record in records], np.uint8),
            np.array(list(map(len, episodes)), np.int32),
            np.array([np.sum(steps, axis=0) for steps in scores]),
            np.array([sum(step.get("readable") is False for step in steps) for steps in episodes]),
            np.full(len(records), np.nan),
            np.array([record["failed"] for record in records]),
            np.array([np.sum(list(map(Tally.of_record, steps)), axis=0) for steps in episodes]),
        )

    @staticmethod
    def joined(parts: Sequence["Played"]) -> "Played":
        return Played(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, difficulty: str) -> "Played":
        return Played(*(column[self.difficulties == difficulty] for column in self))

    def intact(self) -> "Played":
        """Without those whose environment failed."""
        return Played._make(column[~self.failed] for column in self)


def play_out(
    world: World,
    policy: Policy,
    difficulties: Sequence[str],
    seeds: NDArray[np.int64],
    on_ended: Callable[[int], object] = lambda count: None,
    on_batch: Callable[[Iterable[Record]], object] = lambda records: None,
) -> Played:
    """Every seed at every difficulty. They are played together, so the stragglers of each share their batches."""
    all_seeds, names = np.tile(seeds, len(difficulties)), np.repeat(difficulties, len(seeds))
    return play_each(world, policy, names, all_seeds, on_ended, on_batch)


def play_each(
    world: World,
    policy: Policy,
    names: NDArray[np.str_],
    seeds: NDArray[np.int64],
    on_ended: Callable[[int], object],
    on_batch: Callable[[Iterable[Record]], object],
) -> Played:
    """An episode for each seed, at the difficulty that `names` gives it."""
    scorer, parts = Scorer(world), []
    journal = policy.journal if isinstance(policy, TextPolicy) and not world.replays else None
    for start in range(0, len(seeds), BATCH_EPISODES):
        batch = slice(start, start + BATCH_EPISODES)
        difficulties = names[batch].tolist()
        if journal:
            records = play_keeping_episodes(world, policy, journal, difficulties, seeds[batch].tolist(), on_ended)
            on_batch(records)
            parts.append(Played.of_records(world, records))
        else:
            transcript = transcribe(world.reset(seeds[batch], difficulties), policy, scorer, on_ended)
            on_batch(episode_records(transcript, world, difficulties))
            parts.append(Played.of(transcript, difficulties))
    return Played.joined(parts)


def figures(world: World, played: Played, difficulty: str) -> dict[str, Any]:
    """Failed episodes are counted apart, and are in no other figure but the tokens used."""
    failed, usage = int(played.at(difficulty).failed.sum()), token_use(played.at(difficulty).tallies)
    played, scorer = played.at(difficulty).intact(), Scorer(world)
    episodes = len(played.endings)
    if failed and not episodes:
        raise RunError(f"all {failed} episodes of {world.name} failed, so there are no figures: see the warning above")
    ended = np.bincount(played.endings, minlength=len(Ending)).tolist()
    means = dict(zip(scorer.names, played.scores.mean(axis=0).tolist(), strict=True))
    rubrics = {name: means[name] for name in scorer.world_rubrics}
    return {
        "difficulty": difficulty,
        "episodes": episodes,
        **({"failed_episodes": failed} if failed or not world.replays else {}),
        "success_rate": ended[Ending.SUCCESS] / episodes,
        "success_ci95": wilson_interval(ended[Ending.SUCCESS], episodes),
        "death_rate": ended[Ending.DEATH] / episodes,
        "timeout_rate": ended[Ending.TIMEOUT] / episodes,
        "mean_steps": float(played.steps.mean()),
        "mean_return": sum(rubrics.values()),
        "rubrics": rubrics,
        "unreadable_share": float(played.unreadable.sum() / played.steps.sum()),
        **shares(played.tallies, int(played.steps.sum())),
        **usage,
    } | _grading(played.grades)


def _grading(grades: NDArray[np.float64]) -> dict[str, Any]:
    if np.isnan(grades).any():
        return {}
    mean = float(grades.mean())
    return {"mean_score": mean, "score_ci95": [max(0.0, mean - margin(grades)), min(1.0, mean + margin(grades))]}


def summarise(world: World, policy: Policy, played: Played, difficulty: str) -> dict[str, Any]:
    return figures(world, played, difficulty) | policy.describe()


def evaluate(
    world: World, policy: Policy, difficulty: str, episodes: int, seed: int = 0, *, validation: bool = False
) -> dict[str, Any]:
    """The figures of `pyre-rl eval --json`. Tune with `validation`, a stream apart from the reported one."""
    if episodes < 1:
        raise UsageError(f"episodes must be at least 1, not {episodes}")
    seeds = episode_seeds(Stream.VALIDATION if validation else Stream.EVALUATION, seed, range(episodes))
    return summarise(world, policy, play_out(world, policy, [difficulty], seeds), difficulty)
