"""A rate among decisions, with an interval that allows for the decisions of one episode being alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollout.evaluation import Z, student, wilson_interval


def clustered_rate(hits: NDArray[np.int64], decisions: NDArray[np.int64]) -> dict[str, Any]:
    """Each array has a count for each episode, and some episode must have a decision.

    Wilson's interval, for as many independent decisions as would vary like these episodes do. Where the episodes
    show no spread to go by, each counts as one.
    """
    hits, decisions = hits[decisions > 0], decisions[decisions > 0]
    episodes, total = len(decisions), int(decisions.sum())
    rate, worth = float(hits.sum() / total), float(episodes)
    if (spread := float(np.sum((hits - rate * decisions) ** 2))) > 1e-9:
        variance = spread / total**2 * episodes / (episodes - 1)
        worth = min(total, rate * (1 - rate) / variance) * (Z / student(episodes - 1)) ** 2
    trials = max(1, int(worth))
    return {"rate": rate, "ci95": wilson_interval(round(rate * trials), trials)}
