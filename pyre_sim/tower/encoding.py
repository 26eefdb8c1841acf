"""Pyre's egocentric encoding of the agent's floor, followed by what the text says of the stairs and the lift."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.pyre.encodings import egocentric
from pyre_sim.pyre.sense_arrays import NOWHERE
from pyre_sim.pyre.state import FAR
from pyre_sim.tower.memory import NOTICED
from pyre_sim.tower.state import LIFT, MOST_FLOORS, STAIR_DOWN, STAIR_UP


def tower_features(noticed: NDArray[Any]) -> NDArray[np.float64]:
    columns = [
        noticed["floor"][:, None] == np.arange(MOST_FLOORS),
        noticed["came_by"][:, None] == np.array([STAIR_DOWN, STAIR_UP, LIFT]),
        *(noticed[name] for name in ("stuck", "lift_smoking", "lift_stalled", "lift_smoked")),
    ]
    for name in ("lift", "stair_up", "dead_end"):
        in_sight = noticed[name][:, :1] != NOWHERE
        columns += [in_sight, in_sight * noticed[name] / egocentric.FAR_OFFSET]
    for name in ("to_lift", "to_stair_up"):
        # As Pyre gives a walk: that it exists, its length, and how it compares with the shortest.
        walks = noticed[name]
        known, nearness = walks < FAR, 1 - np.minimum(walks / egocentric.LONG_WALK, 1)
        columns += [known, nearness, known / (1 + walks - walks.min(axis=1, keepdims=True))]
    return np.column_stack(columns)


FEATURES_AT = egocentric.ENCODING.size
ENCODING = egocentric.ENCODING._replace(size=FEATURES_AT + tower_features(np.zeros(1, NOTICED)).shape[1])
