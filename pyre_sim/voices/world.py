"""The building that talks, behind the world interface."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.building.world import BuildingEpisodes, BuildingWorld
from pyre_sim.voices.grammar import sentence, split_of
from pyre_sim.voices.sources import MESSAGE, VOICES, follow_fire_all, hear_all, place_all
from pyre_sim.world import Memory, Rows, Style


class VoicesEpisodes(BuildingEpisodes):
    def start(self, rows: Rows, difficulty: str) -> None:
        super().start(rows, difficulty)
        place_all(self.states, self.own, self.scratch, rows)

    def spread(self, rows: Rows, damage: NDArray[np.float64]) -> None:
        super().spread(rows, damage)
        follow_fire_all(self.states, self.own, rows)

    def messages(self, rows: Rows) -> NDArray[Any]:
        """What each agent is told now, before it is put into words."""
        messages = np.zeros(len(rows), MESSAGE)
        hear_all(self.states, self.own, self._checked(rows), messages)
        return messages

    def remarks(self, rows: Rows, style: Style, memory: Memory) -> list[str]:
        told = self.messages(rows)
        columns = (told[name].tolist() for name in ("source", "ways", "verdicts", "words"))
        return [
            sentence(split_of(seed), source, tuple(ways), tuple(verdicts), words) if source else ""
            for seed, source, ways, verdicts, words in zip(self.seeds[rows].tolist(), *columns, strict=True)
        ]


class VoicesWorld(BuildingWorld):
    name = "voices"
    episodes_type = VoicesEpisodes
    own_type = VOICES
