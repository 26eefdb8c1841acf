"""Measuring a policy under a world's probes: whole episodes, then single decisions in the same states."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError
from pyre_sim.probing import UNALTERED, ProbedEpisodes, Probes, Reading
from pyre_sim.world import Actions, Ending, Episodes, Rows, World
from reward import Scorer
from rollout.evaluation.episodes import BATCH_EPISODES
from rollout.evaluation.statistics import clustered_rate, paired_difference, wilson_interval
from rollout.evaluation.tallies import shares, tallies_by_episode, token_use
from rollout.policies.base import Policy, ScriptedPolicy, Turn
from rollout.policies.text import TextPolicy
from rollout.transcript import transcribe

CHANCE, REFERENCE = "random", "explorer"
DECISIONS_PER_EPISODE = 20
"""Bounds the cost, and the weight of an episode that goes round in circles."""


def _reading(policy: Policy) -> Reading | None:
    if not isinstance(policy, TextPolicy):
        return None
    return Reading(policy.writer.settings.style, policy.writer.settings.memory, policy.writer.chooses)


class _Retracing(Policy):
    """Walks altered episodes along the unaltered ones' actions, and notes what the policy would do instead.

    The first rows are unaltered. Asked there again, with other random numbers, a policy that samples shows how
    often it differs from itself: the level to hold an altered prompt against.
    """

    def __init__(self, policy: Policy, chance: Policy, episodes: ProbedEpisodes, taken: list[Actions]) -> None:
        self._policy = policy
        self._chance = chance
        self._episodes = episodes
        self._taken = taken
        self.counts = np.zeros((len(episodes), 4), np.int64)
        """Decisions, then the hits of the policy, of the policy unaltered, and of chance."""

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        probed, seeds = self._episodes, len(self._taken)
        taken = np.array([self._taken[row % seeds][probed.steps[row]] for row in rows])
        wanted = (rows >= seeds) & (self.counts[rows, 0] < DECISIONS_PER_EPISODE)
        counted = probed.counted_actions(rows[wanted], taken[wanted], _reading(self._policy))
        if any(counted):
            self._ask(rows[wanted][[bool(actions) for actions in counted]], list(filter(None, counted)))
        shown = probed.shown_actions(rows, taken)
        self._policy.follow(probed, rows, shown)
        return Turn(shown)

    def _ask(self, rows: Rows, counted: list[list[int]]) -> None:
        probed, twins = self._episodes, rows % len(self._taken)
        asked = np.union1d(twins, rows)
        actions = np.zeros(len(probed), np.int64)
        actions[asked] = self._policy.act(probed, asked).actions
        answers = (actions[rows], probed.shown_actions(rows, actions[twins]), self._chance.act(probed, rows).actions)
        for row, hits, *given in zip(rows, counted, *answers, strict=True):
            self.counts[row] += [1, *(action in hits for action in given)]


class _Outcomes(NamedTuple):
    """One probe's figures, a row per episode."""

    success: NDArray[np.bool_]
    steps: NDArray[np.int32]
    unreadable: NDArray[np.int64]
    tallies: NDArray[np.int64]


def _rate(success: NDArray[np.bool_]) -> dict[str, Any]:
    successes = int(success.sum())
    return {
        "successes": successes,
        "success_rate": successes / len(success),
        "success_ci95": wilson_interval(successes, len(success)),
    }


def _decision_figures(measure: str, counts: NDArray[np.int64]) -> dict[str, Any] | None:
    decisions, altered, unaltered, chance = counts.T
    if not decisions.any():
        return None
    return {
        "measure": measure,
        "count": int(decisions.sum()),
        "episodes": int(np.count_nonzero(decisions)),
        **clustered_rate(altered, decisions),
        "unaltered": clustered_rate(unaltered, decisions),
        "chance": clustered_rate(chance, decisions),
    }


class Probing:
    """One policy under the probes called `names`, beside the unaltered episodes."""

    def __init__(self, world: World, probes: Probes, policy: Policy, names: Sequence[str], difficulty: str) -> None:
        self._world = world
        self._probes = probes
        self._policy = policy
        self._difficulty = difficulty
        self._reasons = {name: self._why_not(name) for name in (UNALTERED, *names)}
        self._played = [name for name, reason in self._reasons.items() if reason is None]
        self._measured = [name for name in self._played if probes.probes[name].measure]

    def _why_not(self, name: str) -> str | None:
        reading = _reading(self._policy)
        if reading is None and not self._probes.probes[name].paired:
            # Words fit any building, but a grid of fixed size refuses one that it cannot hold.
            episodes = self._probes.reset(np.zeros(1, np.int64), self._difficulty, [name])
            try:
                self._policy.act(episodes, episodes.running())
            except UsageError as refusal:
                return str(refusal)
        return self._probes.why_not(name, reading)

    @property
    def plays(self) -> int:
        """How many episodes the policy plays or retraces for each seed."""
        return len(self._played) + len(self._measured) + bool(self._measured)

    def _batches(self, seeds: NDArray[np.int64], names: Sequence[str]) -> Iterator[slice]:
        """Probes are played together, so that the stragglers of each share a model's batches."""
        size = max(1, BATCH_EPISODES // len(names))
        return (slice(start, start + size) for start in range(0, len(seeds), size))

    def _play(
        self, policy: Policy, seeds: NDArray[np.int64], names: Sequence[str], on_ended: Callable[[int], object]
    ) -> tuple[dict[str, _Outcomes], list[Actions]]:
        """Each probe's outcomes, and the actions taken under the first."""
        parts, taken = [], []
        for batch in self._batches(seeds, names):
            episodes = self._probes.reset(seeds[batch], self._difficulty, names)
            transcript = transcribe(episodes, policy, Scorer(self._world), on_ended)
            taken += transcript.by_episode(transcript.actions)[: len(seeds[batch])]
            unreadable = transcript.rows[[step for step, said in enumerate(transcript.answers) if not said.readable]]
            columns = episodes.endings == Ending.SUCCESS, episodes.steps, np.bincount(unreadable, None, len(episodes))
            tallies = tallies_by_episode(transcript).reshape(len(names), len(seeds[batch]), -1)
            parts.append([*(column.reshape(len(names), -1).copy() for column in columns), tallies])
        joined = [np.concatenate(column, axis=1) for column in zip(*parts, strict=True)]
        return {name: _Outcomes(*(column[index] for column in joined)) for index, name in enumerate(names)}, taken

    def _retrace(
        self, seeds: NDArray[np.int64], taken: list[Actions], on_ended: Callable[[int], object]
    ) -> dict[str, NDArray[np.int64]]:
        names, parts = [UNALTERED, *self._measured], []
        for batch in self._batches(seeds, names):
            episodes = self._probes.reset(seeds[batch], self._difficulty, names, redrawn=True)
            retracing = _Retracing(self._policy, ScriptedPolicy(self._world, CHANCE), episodes, taken[batch])
            transcribe(episodes, retracing, Scorer(self._world), on_ended)
            parts.append(retracing.counts.reshape(len(names), len(seeds[batch]), -1))
        return dict(zip(names, np.concatenate(parts, axis=1), strict=True))

    def run(
        self, seeds: NDArray[np.int64], on_ended: Callable[[int], object] = lambda count: None
    ) -> list[dict[str, Any]]:
        """The lines of `pyre-rl probe --json`."""
        outcomes, taken = self._play(self._policy, seeds, self._played, on_ended)
        counts = self._retrace(seeds, taken, on_ended) if self._measured else {}
        chance, reference = (
            self._play(ScriptedPolicy(self._world, name), seeds, self._played, lambda count: None)[0]
            for name in (CHANCE, REFERENCE)
        )
        results = []
        for name, reason in self._reasons.items():
            probe = self._probes.probes[name]
            result: dict[str, Any] = {"probe": name, "applicable": reason is None, "difficulty": self._difficulty}
            if reason is not None:
                results.append(result | {"reason": reason})
                continue
            played, pairs = outcomes[name], probe.paired and name != UNALTERED
            result |= {
                "episodes": len(seeds),
                **_rate(played.success),
                "chance": _rate(chance[name].success),
                # It reads no words, so under a textual probe it would only seem unshaken.
                REFERENCE: None if probe.textual else _rate(reference[name].success),
                "change": paired_difference(played.success, outcomes[UNALTERED].success) if pairs else None,
                "decisions": _decision_figures(probe.measure, counts[name]) if probe.measure else None,
                "unreadable_share": float(played.unreadable.sum() / played.steps.sum()),
                **shares(played.tallies, int(played.steps.sum())),
                **token_use(played.tallies),
            }
            results.append(result)
        return [result | self._policy.describe() for result in results]
