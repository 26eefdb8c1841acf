"""Pyre's fire on open ground: the wind drives it and throws embers ahead, and only bare clearings are safe."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.building.hazards.distances import mend_distances
from pyre_sim.building.hazards.field import NEVER_CALM, ON_THE_FIELD, FieldEpisodes, FieldWorld
from pyre_sim.building.world import own_record
from pyre_sim.compiled import kernel, rule, uniform
from pyre_sim.pyre import state as s
from pyre_sim.pyre.difficulty import Level
from pyre_sim.pyre.draws import FIRE_DRAWS, step_key
from pyre_sim.pyre.fire import kindle
from pyre_sim.world import Rows

OPEN_AIR_VENTING = 100
EMBER_FLIGHT = 3
EMBER_DRAWS = 4 * s.SMALL_GRID
"""Pyre's fire uses the draws before this one."""
GUST = 4.0

FIELD_FIRE = own_record([("embers", "f8"), ("exits", "i8")], __file__)


@rule
def throw_embers(state: s.State, chance: float) -> None:
    key = step_key(state, FIRE_DRAWS)
    for source in state.flames[: state.flame_count]:
        if uniform(key, EMBER_DRAWS + source) >= chance or state.fire[source] < s.BURNING:
            continue
        x = source % state.stride - 1 + EMBER_FLIGHT * s.WIND_DX[state.wind]
        y = source // state.stride - 1 + EMBER_FLIGHT * s.WIND_DY[state.wind]
        if 0 <= x < state.width and 0 <= y < state.height:
            at = s.place(state, x, y)
            if state.cell[at] == s.FLOOR and state.fire[at] == 0:
                kindle(state, at)


@rule
def spare_clearings(state: s.State) -> None:
    """Puts out what Pyre's rule has just lit on an exit."""
    lit = False
    for at in state.exits[: state.exit_count]:
        lit |= state.fire[at] > 0
    if not lit:
        return
    kept = 0
    for at in state.flames[: state.flame_count]:
        if state.cell[at] == s.EXIT:
            state.fire[at] = 0
        else:
            state.flames[kept] = at
            kept += 1
    state.flame_count = kept


@kernel
def blow_all(states: Any, owns: Any, scratches: Any, rows: Any) -> None:
    for row in rows:
        spare_clearings(states[row])
        throw_embers(states[row], owns[row].embers)
        mend_distances(states[row], scratches[0])


class OpenFireEpisodes(FieldEpisodes):
    def place(self, rows: Rows) -> None:
        self.states["venting"][rows] = OPEN_AIR_VENTING
        super().place(rows)

    def spread(self, rows: Rows, damage: NDArray[np.float64]) -> None:
        super().spread(rows, damage)
        blow_all(self.states, self.own, self.scratch, rows)


class OpenFireWorld(FieldWorld):
    name = "open-fire"
    goal = "Escape the burning field."
    episodes_type = OpenFireEpisodes
    own_type = FIELD_FIRE
    levels = {
        "easy": Level((1, 1), (0.10, 0.20), (0.30, 0.50), NEVER_CALM, 200, ON_THE_FIELD, GUST),
        "medium": Level((2, 3), (0.15, 0.30), (0.10, 0.45), NEVER_CALM, 150, ON_THE_FIELD, GUST),
        "hard": Level((3, 5), (0.20, 0.40), (0.05, 0.20), NEVER_CALM, 100, ON_THE_FIELD, GUST),
    }
    severities = {
        "easy": {"embers": 0, "exits": 4},
        "medium": {"embers": 0.01, "exits": 3},
        "hard": {"embers": 0.02, "exits": 2},
    }
    wording = {**FieldWorld.wording, "fire alarm": "the roar of the fire", "smoke detector": "my own coughing"}
