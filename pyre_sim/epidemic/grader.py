"""The score of an episode, from 0 to 1, kept as running totals so that it can be read on any day."""

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import States
from pyre_sim.epidemic.city import CRITICAL, DECIMALS, present
from pyre_sim.world import Ending

WEIGHTS = {"hospital": 0.45, "containment": 0.30, "efficiency": 0.15, "speed": 0.10}
BREACH_FACTOR = 0.6
GRACE_DAYS = 2
"""The first days, which containment does not count."""


def tally(states: States, paid_for: NDArray[np.bool_], judged: NDArray[np.float64]) -> None:
    """Adds the day just played. `paid_for` marks where a resource went; the infection in `judged` rates that."""
    states["capacity_total"] += states["capacity"].sum(axis=1)
    calm = present(states) & (states["infection"] <= CRITICAL)
    states["calm_days"] += calm.sum(axis=1) * (states["steps"] > GRACE_DAYS)
    needy = (judged > CRITICAL) | (judged == judged.max(axis=1, keepdims=True))
    states["spent"] += paid_for.any(axis=1)
    states["well_spent"] += (paid_for & needy).any(axis=1)


def parts(states: States, reference: bool, days: NDArray[np.int32]) -> dict[str, NDArray[np.float64]]:
    """Each from 0 to 1, when `days` days have been tallied."""
    districts, collapsed = states["districts"], states["ending"] == Ending.DEATH
    finished = (states["ending"] == Ending.SUCCESS) | (collapsed & reference)
    mean_capacity = states["capacity_total"] / (districts * np.maximum(days, 1))
    return {
        "hospital": mean_capacity * np.where(collapsed, BREACH_FACTOR, 1),
        "containment": states["calm_days"] / (districts * np.maximum(days - GRACE_DAYS, 1)),
        "efficiency": states["well_spent"] / np.maximum(states["spent"], 1),
        "speed": (1 - days / states["max_steps"]) * finished,
    }


def grade(states: States, reference: bool, days: NDArray[np.int32]) -> NDArray[np.float64]:
    weighted = [WEIGHTS[name] * part for name, part in parts(states, reference, days).items()]
    return np.sum(weighted, axis=0).round(DECIMALS)
