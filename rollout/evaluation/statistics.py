"""Success rates, means and paired differences, with their 95% intervals."""

from math import inf, sqrt
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyre_sim.errors import UsageError

Z = NormalDist().inv_cdf(0.975)
BISECTIONS = 50


def wilson_interval(successes: float, trials: float) -> list[float]:
    """The 95% interval of a rate; unlike the normal approximation, it holds at 0 and 100%."""
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    spread = Z * sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    return [centre - spread if successes else 0.0, centre + spread if successes < trials else 1.0]


def student(freedom: float) -> float:
    """The 97.5% point of Student's t."""
    # Imported here, so that a world without a grader starts without SciPy.
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


def margin(values: NDArray[np.float64]) -> float:
    """Half the 95% interval of their mean. One value says nothing of the spread."""
    return student(len(values) - 1) * float(values.std(ddof=1)) / sqrt(len(values)) if len(values) > 1 else inf


def _upper_limit(wins: float, losses: float, pairs: int) -> float:
    """The largest difference that the score test does not reject."""
    kept, rejected = (wins - losses) / pairs, 1.0
    for _ in range(BISECTIONS):
        delta = (kept + rejected) / 2
        # The likeliest chance of a loss, were the difference `delta`, is a root of a quadratic.
        linear = (2 * pairs - wins + losses) * delta - wins - losses
        loss = (sqrt(max(linear**2 + 8 * pairs * losses * delta * (1 - delta), 0)) - linear) / (4 * pairs)
        variance = pairs * (2 * loss + delta * (1 - delta))
        if (wins - losses - pairs * delta) ** 2 <= Z**2 * variance:
            kept = delta
        else:
            rejected = delta
    return kept


def tango_interval(wins: float, losses: float, pairs: int) -> list[float]:
    return [-_upper_limit(losses, wins, pairs), _upper_limit(wins, losses, pairs)]


def paired_difference(first: ArrayLike, second: ArrayLike) -> dict[str, Any]:
    """`first`'s success rate minus `second`'s, with Tango's 95% score interval.

    Unlike the normal approximation or a bootstrap, it keeps a width when no pair disagrees.
    """
    first, second = np.asarray(first), np.asarray(second)
    if (
        first.ndim != 1
        or first.shape != second.shape
        or not len(first)
        or {first.dtype.kind, second.dtype.kind} != {"b"}
    ):
        raise UsageError("a paired difference takes two boolean arrays of the same length, 1 or more")
    wins, losses, pairs = int((first & ~second).sum()), int((second & ~first).sum()), len(first)
    return {"difference": (wins - losses) / pairs, "ci95": tango_interval(wins, losses, pairs)}


def paired_mean_difference(first: ArrayLike, second: ArrayLike) -> dict[str, Any]:
    """`first`'s mean score minus `second`'s, with Student's 95% interval."""
    gaps = np.asarray(first) - np.asarray(second)
    mean = float(gaps.mean())
    return {"difference": mean, "ci95": [max(-1.0, mean - margin(gaps)), min(1.0, mean + margin(gaps))]}


def clustered_rate(hits: NDArray[np.int64], decisions: NDArray[np.int64]) -> dict[str, Any]:
    """A rate among decisions, given as counts per episode, of which some episode must have one.

    The decisions of one episode are alike, so the interval is Wilson's for the effective sample size. Where the
    episodes show no spread to estimate that from, each episode counts as one trial.
    """
    hits, decisions = hits[decisions > 0], decisions[decisions > 0]
    episodes, total = len(decisions), int(decisions.sum())
    rate, effective = float(hits.sum() / total), float(episodes)
    if (spread := float(np.sum((hits - rate * decisions) ** 2))) > 1e-9:
        variance = spread / total**2 * episodes / (episodes - 1)
        effective = min(total, rate * (1 - rate) / variance) * (Z / student(episodes - 1)) ** 2
    trials = max(1, int(effective))
    return {"rate": rate, "ci95": wilson_interval(round(rate * trials), trials)}
