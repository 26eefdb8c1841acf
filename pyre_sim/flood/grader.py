"""The 0-1 grade of a state."""

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import States
from pyre_sim.flood.tasks import MOST_FLOOD, injured_share, present

WEIGHTS = {"survival": 0.35, "casualty_control": 0.20, "flood_control": 0.20, "equity": 0.15, "shelter": 0.10}
_CASUALTY_COST = 5
_HARMLESS_FLOOD = 5
_LEAST_MEAN_SURVIVAL = 0.01
_LOWEST, _HIGHEST, _DECIMALS = 0.01, 0.99, 4


def parts(states: States) -> dict[str, NDArray[np.float64]]:
    here = present(states)
    people, zones = states["population"].sum(axis=1), here.sum(axis=1)
    survival = 1 - injured_share(states)
    mean_survival, mean_flood = (survival * here).sum(axis=1) / zones, states["flood"].sum(axis=1) / zones
    unclipped = {
        "survival": 1 - states["injured"].sum(axis=1) / people,
        "casualty_control": 1 - _CASUALTY_COST * states["casualties"] / people,
        "flood_control": 1 - (mean_flood - _HARMLESS_FLOOD) / (MOST_FLOOD - _HARMLESS_FLOOD),
        # A zone that the task lacks has a survival of 1, so it is never the lowest.
        "equity": survival.min(axis=1) / np.maximum(mean_survival, _LEAST_MEAN_SURVIVAL),
        "shelter": states["sheltered"].sum(axis=1) / people,
    }
    return {name: part.clip(0, 1) for name, part in unclipped.items()}


def grade(states: States) -> NDArray[np.float64]:
    total = np.sum([WEIGHTS[name] * part for name, part in parts(states).items()], axis=0)
    return total.clip(_LOWEST, _HIGHEST).round(_DECIMALS)
