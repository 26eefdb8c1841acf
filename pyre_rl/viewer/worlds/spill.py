"""The poisoned yard, explained."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_rl.viewer.worlds.base import Json
from pyre_rl.viewer.worlds.building import FieldGuide
from pyre_sim.building.hazards.spill import WORST_DOSE, SpillEpisodes


class SpillGuide(FieldGuide):
    aim = (
        "Reach an exit within {limit}. An invisible toxin streams downwind from leaks and costs health, and at 0 you "
        "lose. When it hurts, move across the wind."
    )

    def layers(self, episodes: SpillEpisodes) -> dict[str, NDArray[Any]]:
        state, toxin = episodes.states[0], episodes.own[0]["toxin"]
        leaks = np.isin(np.arange(len(toxin)), state["flames"][: state["sources"]])
        return {"toxin": np.minimum(toxin, WORST_DOSE).round().astype(int), "leak": leaks.astype(int)}

    def scene(self, episodes: SpillEpisodes) -> Json:
        return super().scene(episodes) | {"loss": float(episodes.own[0]["loss"])}

    def cause_of_death(self, episodes: Any) -> str:
        return "in the toxin"


GUIDE = SpillGuide
