"""95% intervals for a training method, which cover its seeds as well as the episodes.

Every run plays the same episodes, so the two are crossed: a hard sample of episodes lowers all seeds together, and
their spread cannot show it. Each source therefore gets its own interval, and the distances from the estimate to the
limits are added in squares (the method of variance estimates recovery, MOVER).

`Outcomes` has a row per seed and a column per episode, from 0 to 1, and NaN where the environment failed.
"""

from math import hypot
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollout.evaluation.statistics import Z, margin, student, tango_interval, wilson_interval

Outcomes = NDArray[np.float64]
Reach = tuple[float, float]
"""How far an interval goes below its estimate, and how far above."""


def _reach(estimate: float, interval: list[float]) -> Reach:
    return estimate - interval[0], interval[1] - estimate


def _seed_variance(outcomes: Outcomes) -> float:
    """Of the mean over seeds. One run stands for itself alone."""
    return float(np.nanmean(outcomes, axis=1).var(ddof=1)) / len(outcomes) if len(outcomes) > 1 else 0.0


def _mean(outcomes: Outcomes) -> float:
    return float(np.nanmean(outcomes, axis=1).mean())


def _seed_reach(outcomes: Outcomes, freedom: float) -> Reach:
    """Student's margin, in the shape of Wilson's interval: near 0 or 1, seeds trail off toward the middle."""
    mean, variance = _mean(outcomes), _seed_variance(outcomes)
    if variance < 1e-18:
        return 0.0, 0.0
    trials = mean * (1 - mean) / variance * (Z / student(freedom)) ** 2
    return _reach(mean, wilson_interval(mean * trials, trials))


def _freedom(*groups: Outcomes) -> float:
    """Welch's, but no more than if both had the smaller number of seeds: with 2 against 5, Welch's is too high."""
    spreads = [(variance, len(group) - 1) for group in groups if (variance := _seed_variance(group)) >= 1e-18]
    if not spreads:
        return 1.0
    welch = sum(variance for variance, _ in spreads) ** 2 / sum(variance**2 / free for variance, free in spreads)
    return min(welch, 2 * min(len(group) - 1 for group in groups if len(group) > 1))


def _limits(estimate: float, reaches: list[Reach], lowest: float) -> list[float]:
    below, above = (hypot(*side) for side in zip(*reaches, strict=True))
    return [max(lowest, estimate - below), min(1.0, estimate + above)]


def _played(outcomes: Outcomes) -> NDArray[np.bool_]:
    return np.any(~np.isnan(outcomes), axis=0)


def mean_over_seeds(outcomes: Outcomes, *, binary: bool) -> dict[str, Any]:
    """The mean of the seeds' own means. With one seed, the interval is Wilson's if `binary`, and else Student's."""
    mean, by_episode = _mean(outcomes), np.nanmean(outcomes[:, _played(outcomes)], axis=0)
    if binary:
        episodes = _reach(mean, wilson_interval(mean * len(by_episode), len(by_episode)))
    else:
        episodes = margin(by_episode), margin(by_episode)
    return {"mean": mean, "ci95": _limits(mean, [episodes, _seed_reach(outcomes, len(outcomes) - 1)], 0.0)}


def _tango_reach(gaps: NDArray[np.float64]) -> Reach:
    """Tango's interval for the wins and losses that have the mean of these gaps, and at least their spread."""
    net = float(gaps.sum())
    discordant = max(float(np.sum(gaps**2)), abs(net))
    return _reach(net / len(gaps), tango_interval((discordant + net) / 2, (discordant - net) / 2, len(gaps)))


def difference_over_seeds(first: Outcomes, second: Outcomes, *, binary: bool) -> dict[str, Any]:
    """Paired by episode. Seeds are not paired: two methods that start from one seed soon draw different numbers.

    With one seed each, the interval is Tango's if `binary`, and else Student's. They must have an episode in common.
    """
    shared = _played(first) & _played(second)
    first, second = (group[:, shared] for group in (first, second))
    first, second = (group[_played(group.T)] for group in (first, second))
    gaps = np.nanmean(first, axis=0) - np.nanmean(second, axis=0)
    episodes = _tango_reach(gaps) if binary else (margin(gaps), margin(gaps))
    freedom = _freedom(first, second)
    below, above = _seed_reach(second, freedom)
    difference = _mean(first) - _mean(second)
    reaches = [episodes, _seed_reach(first, freedom), (above, below)]
    return {"difference": difference, "ci95": _limits(difference, reaches, -1.0)}
