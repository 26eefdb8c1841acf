"""The building that talks, explained."""

from typing import Any

from numpy.typing import NDArray

from pyre_rl.viewer.worlds.base import ROW, Json
from pyre_rl.viewer.worlds.building import BuildingGuide
from pyre_sim.voices.world import VoicesEpisodes


class VoicesGuide(BuildingGuide):
    aim = (
        "Reach an exit that is not on fire, within {limit}. Signs underfoot and people nearby tell the way, but old "
        "signs and frightened people are often wrong. Flames and smoke cost health, and at 0 you lose."
    )

    def layers(self, episodes: VoicesEpisodes) -> dict[str, NDArray[Any]]:
        return {"source": episodes.own[0]["source"]}

    def scene(self, episodes: VoicesEpisodes) -> Json:
        return super().scene(episodes) | {"said": episodes.remarks(ROW, "narrative", "none")[0]}


GUIDE = VoicesGuide
