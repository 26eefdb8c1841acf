"""What PPO reads."""

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import Percepts
from pyre_sim.wildfire.actions import decode
from pyre_sim.wildfire.forest import COMPASS, OFFSETS
from pyre_sim.wildfire.menu import SIDES, menu
from pyre_sim.wildfire.weather import ignition_chances

_WIND_VECTORS = np.vstack([OFFSETS, (0, 0)])


def features(percepts: Percepts) -> NDArray[np.float64]:
    """The whole episode in 9 numbers, then 8 for each side of the fire: the same size for any forest."""
    offered, allowance = menu(percepts), percepts["ash_limit"] + 1
    overall = [
        *_WIND_VECTORS[percepts["wind"]].T,
        percepts["humidity"],
        percepts["water"] / percepts["water_capacity"],
        percepts["breaks"] / percepts["break_capacity"],
        percepts["burning"] / allowance,
        1 / np.maximum(percepts["burning"], 1),
        percepts["ash"] / allowance,
        percepts["steps"] / percepts["max_steps"],
    ]
    _, x, y = decode(offered.actions[:, :SIDES])
    by_side = [
        offered.legal[:, :-1],
        x / percepts["width"][:, None],
        y / percepts["height"][:, None],
        offered.exposed.mean(axis=2),
        (offered.exposed * ignition_chances(percepts)[:, None]).sum(axis=2) / 2,
        offered.flames / len(COMPASS),
    ]
    return np.clip(np.column_stack([*overall, *by_side]), -1, 1)
