"""The difference between two success rates, or mean scores, that were measured on the same episodes."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyre_sim.errors import UsageError
from rollout.evaluation import Z, margin

BISECTIONS = 50


def _upper_limit(wins: int, losses: int, pairs: int) -> float:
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
    return {
        "difference": (wins - losses) / pairs,
        "ci95": [-_upper_limit(losses, wins, pairs), _upper_limit(wins, losses, pairs)],
    }


def paired_mean_difference(first: ArrayLike, second: ArrayLike) -> dict[str, Any]:
    """`first`'s mean score minus `second`'s, with Student's 95% interval."""
    gaps = np.asarray(first) - np.asarray(second)
    mean = float(gaps.mean())
    return {"difference": mean, "ci95": [max(-1.0, mean - margin(gaps)), min(1.0, mean + margin(gaps))]}
