"""What no order decides: the weather, the water, the roads and the new injuries."""

from functools import cache
from random import Random

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import States, draws
from pyre_sim.flood.tasks import (
    AIR_ONLY,
    CONTROL_PER_LEVEL,
    MOST_FLOOD,
    STEP_LIMITS,
    STORM,
    TASKS,
    ZONES,
    exposed,
    present,
)

Luck = NDArray[np.float64]
"""A step's draws as `[row, draw]`: the weather, then a surge for each zone, then a loss of access for each."""

_WEATHER, _SURGES, _LOSSES = 0, 1, 1 + len(ZONES)
_DRAWS = 1 + 2 * len(ZONES)
_NEXT_WEATHER = np.array([[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.4, 0.5]]).cumsum(axis=1)[:, :-1]
_RAIN = np.array([0, 1, 2])
_SURGE_CHANCE = 0.20
_LOSS_CHANCES = np.array([0.12, 0.15, 0.0])
"""By access."""
HARMFUL_FLOOD = 8
_INJURY_RATES = np.array([0.0] * HARMFUL_FLOOD + [0.012, 0.020, 0.030])
"""By flood level."""
_STORM_FACTOR = 1.4
_INJURIES_PER_CASUALTY = 5
_REFERENCE_SEED = 42


def seeded_luck(states: States) -> Luck:
    return draws(states, _DRAWS, purpose=1)


def reference_luck(states: States) -> Luck:
    return _reference_histories()[states["level"], states["steps"] - 1]


@cache
def _reference_histories() -> NDArray[np.float64]:
    """As `[level, step, draw]`. No order changes which draws are made, so they can all be made ahead."""
    luck = np.ones((len(TASKS), STEP_LIMITS.max(), _DRAWS))
    for history, task in zip(luck, TASKS.values(), strict=True):
        stream, access = Random(_REFERENCE_SEED), [access for *_, access in task.zones]
        for step in history:
            step[_WEATHER] = stream.random()
            for zone in range(len(access)):
                step[_SURGES + zone] = stream.random()
                if access[zone] != AIR_ONLY:
                    step[_LOSSES + zone] = stream.random()
                    access[zone] += int(step[_LOSSES + zone] < _LOSS_CHANCES[access[zone]])
    return luck


def worsen(states: States, luck: Luck) -> None:
    states["weather"] = (luck[:, _WEATHER, None] >= _NEXT_WEATHER[states["weather"]]).sum(axis=1)
    weather, here = states["weather"][:, None], present(states)

    rise = _RAIN[weather] + (luck[:, _SURGES:_LOSSES] < _SURGE_CHANCE) - states["control"] // CONTROL_PER_LEVEL
    states["flood"] = np.minimum(states["flood"] + np.maximum(rise, 0), MOST_FLOOD) * here
    states["access"] += (luck[:, _LOSSES:] < _LOSS_CHANCES[states["access"]]) & here

    rates = _INJURY_RATES[states["flood"]] * np.where(weather == STORM, _STORM_FACTOR, 1.0)
    hurt = (exposed(states) * rates).astype(np.int32)
    states["injured"] += hurt
    states["casualties"] += (hurt // _INJURIES_PER_CASUALTY).sum(axis=1)
