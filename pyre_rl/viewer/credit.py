"""Which rubric gave each answer of a group its advantage."""

from collections.abc import Mapping, Sequence

import numpy as np

from pyre_rl.viewer.live import Json
from reward.scorer import DEFAULT_WEIGHTS
from rollout.collect import FLAT_WITHIN
from rollout.scoring import spread, weighted_mean


def default_weight(name: str) -> float:
    return DEFAULT_WEIGHTS.get(name, 1.0)


def described(weights: Mapping[str, float]) -> list[Json]:
    return [{"name": name, "weight": weight, "default": default_weight(name)} for name, weight in weights.items()]


def credit(
    rewards: Sequence[Mapping[str, float | None]],
    weights: Mapping[str, float],
    draws: Sequence[float] | None = None,
    normalised: bool = False,
) -> list[Json]:
    """Takes each answer's unweighted rewards, and how many draws it stands for if it was listed and not drawn.

    An answer's `terms` add up to its reward. Its `shares` add up to its `lead` over the group's mean, which is its
    advantage before any scaling. Its `cause` is the rubric with the largest share in the direction of that lead.
    """
    if not weights:
        # Imitation's samples are not scored.
        return [{"terms": {}, "shares": {}, "lead": 0.0, "default_lead": 0.0, "cause": None} for _ in rewards]
    names, used = list(weights), np.array(list(weights.values()))
    counts = None if draws is None else np.array(draws)
    # None becomes NaN: a reward that skipped this answer.
    table = np.array([[answer.get(name) for name in names] for answer in rewards], np.float64)
    counted = np.nan_to_num((table - weighted_mean(table, counts)) / spread(table, counts) if normalised else table)
    gaps = counted - np.average(counted, axis=0, weights=counts)
    usual_leads = gaps @ np.array([default_weight(name) for name in names])
    found = []
    for terms, shares, usual_lead in zip(np.nan_to_num(table) * used, gaps * used, usual_leads, strict=True):
        lead = float(shares.sum())
        found.append(
            {
                "terms": dict(zip(names, terms.tolist(), strict=True)),
                "shares": dict(zip(names, shares.tolist(), strict=True)),
                "lead": lead,
                "default_lead": float(usual_lead),
                "cause": names[np.argmax(shares * lead)] if abs(lead) >= FLAT_WITHIN else None,
            }
        )
    return found
