"""The collapsing building, explained."""

from typing import Any

from pyre_rl.viewer.worlds.base import ROW, Json
from pyre_rl.viewer.worlds.building import BuildingGuide
from pyre_sim.building.hazards.earthquake import DEBRIS_DAMAGE, QuakeEpisodes
from pyre_sim.pyre.state import OBSTACLE


class QuakeGuide(BuildingGuide):
    aim = (
        "Reach an exit within {limit}. When the ground rumbles, an aftershock follows your next action, and costs "
        f"{DEBRIS_DAMAGE:g} health on a cracked cell. Such a cell may also fall, which kills, and bars the way."
    )

    def scene(self, episodes: QuakeEpisodes) -> Json:
        return {"rumbles": bool(episodes.rumbles(ROW)[0])}

    def cause_of_death(self, episodes: Any) -> str:
        state = episodes.states[0]
        if state["cell"][state["at"]] == OBSTACLE:
            return "in the rubble"
        return "under cracks" if state["fire"][state["at"]] else "in the dust"


GUIDE = QuakeGuide
