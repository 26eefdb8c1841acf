"""The flooding building, explained."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_rl.viewer.worlds.building import BuildingGuide
from pyre_sim.building.hazards.rising_water import CHEST_DEEP, DEEP, WADING, WaterEpisodes


class WaterGuide(BuildingGuide):
    aim = (
        f"Reach high ground, or an exit with under {CHEST_DEEP} cm of water, within {{limit}}. A move into "
        f"{WADING} cm takes the time of two, and from {DEEP} cm the water costs health. Closed doors hold it back."
    )

    def layers(self, episodes: WaterEpisodes) -> dict[str, NDArray[Any]]:
        state = episodes.states[0]
        cells = np.arange(len(state["cell"]))
        marked = {"high": episodes.high_places(0), "inlet": state["flames"][: state["sources"]]}
        return {name: np.isin(cells, places).astype(int) for name, places in marked.items()}

    def cause_of_death(self, episodes: Any) -> str:
        return "in deep water"


GUIDE = WaterGuide
