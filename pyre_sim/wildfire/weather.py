"""Wind and humidity: how they change, and how readily they let fire spread."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import States, draws
from pyre_sim.wildfire.forest import COMPASS

WINDS = (*COMPASS, "CALM")
"""Each is named for where it pushes the fire."""
CALM = WINDS.index("CALM")

BASE_IGNITION = 0.30
DOWNWIND, UPWIND, DIAGONAL = 2.0, 0.5, 0.6
WIND_CHANGE = 0.1
"""The chance per step that a random wind shifts."""
HUMIDITY_STEP = 0.02
_PURPOSE = 1


def _factors() -> NDArray[np.float64]:
    """As `[wind, direction of spread]`."""
    factors, directions = np.ones((len(WINDS), len(COMPASS))), np.arange(len(COMPASS))
    factors[directions, directions] = DOWNWIND
    factors[directions, np.roll(directions, len(COMPASS) // 2)] = UPWIND
    factors[:, 1::2] *= DIAGONAL
    return factors


FACTORS = _factors()


def ignition_chances(records: NDArray[Any]) -> NDArray[np.float64]:
    """The chance that a burning cell lights its neighbour in one step, as `[row, direction]`."""
    return BASE_IGNITION * (1 - records["humidity"][:, None]) * FACTORS[records["wind"]]


def change_weather(states: States) -> None:
    """A wind that shifts turns one point either way or drops, with equal chance. After a calm it may blow any way."""
    shift, turn, drift = draws(states, 3, purpose=_PURPOSE).T
    wind = states["wind"].astype(np.int64)
    turned = np.choose((turn * 3).astype(np.int64), [(wind + 1) % len(COMPASS), (wind - 1) % len(COMPASS), CALM])
    shifted = np.where(wind == CALM, (turn * len(COMPASS)).astype(np.int64), turned)
    states["wind"] = np.where(shift < states["wind_change"], shifted, wind)
    states["humidity"] = np.clip(states["humidity"] + HUMIDITY_STEP * (2 * drift - 1), *states["humidity_range"].T)
