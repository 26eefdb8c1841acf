"""What every hazard shares: how an episode starts, the scripted policies, the encoding and the picture."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pyre_sim.building.hazards.planner import plan_all
from pyre_sim.building.hazards.sites import look_afresh_all
from pyre_sim.building.world import BuildingEpisodes, BuildingWorld
from pyre_sim.pyre.encodings import egocentric
from pyre_sim.pyre.observation import without_border
from pyre_sim.pyre.state import DX, DY
from pyre_sim.world import Actions, Encoded, Encoding, Rows, Tile

FIRE_PER_RISK = 20


class HazardEpisodes(BuildingEpisodes):
    """A hazard overrides `place` and `spread`, and the rest as it needs."""

    _world: "HazardWorld"

    def place(self, rows: Rows) -> None:
        """Puts the hazard in. Pyre has lit the level's fires, whose places are `flames[:sources]`."""

    def risks(self, rows: Rows, privileged: bool) -> NDArray[np.uint8]:
        """For each cell, the steps that the oracle, or else the explorer, would walk to keep out of it."""
        return self.states["fire" if privileged else "recalled_fire"][rows] // FIRE_PER_RISK

    def feelings(self, rows: Rows) -> NDArray[Any]:
        """What `remarks` tells and Pyre's encoding lacks, as a row of numbers from -1 to 1 for each agent."""
        return np.empty((len(rows), 0))

    def tiles(self, row: int) -> list[tuple[NDArray[np.bool_], Tile]]:
        """Masks of the cells, each with the tile to draw over Pyre's picture there."""
        return []

    def around(self, layer: str, rows: Rows) -> NDArray[Any]:
        """A layer of Pyre's record at each agent's four neighbours, and then at its own cell."""
        at, stride = self.states["at"][rows, None], self.states["stride"][rows, None]
        return self.states[layer][rows[:, None], at + stride * (*DY, 0) + (*DX, 0)]

    def start(self, rows: Rows, difficulty: str) -> None:
        super().start(rows, difficulty)
        for field, value in self._world.severities[difficulty].items():
            self.own[field][rows] = value
        self.place(rows)
        look_afresh_all(self.states, self.scratch, rows)

    def scripted(self, policy: str, rows: Rows) -> Actions:
        if policy not in ("explorer", "oracle"):
            return super().scripted(policy, rows)
        rows, privileged, actions = self._checked(rows), policy == "oracle", np.empty(len(rows), np.int64)
        plan_all(self.states, self.scratch, rows, privileged, self.risks(rows, privileged), actions)
        return actions

    def encode(self, encoding: str, rows: Rows) -> Encoded:
        encoded = super().encode(encoding, rows)
        encoded.observations[:, egocentric.ENCODING.size :] = self.feelings(self._checked(rows))
        return encoded

    def picture(self, row: int) -> list[list[Tile]]:
        picture, state = super().picture(row), self.states[row]
        for mask, tile in self.tiles(row):
            free = np.arange(len(mask)) != state["at"]
            for y, x in np.argwhere(without_border(state, mask & free)).tolist():
                picture[y][x] = tile
        return picture


class HazardWorld(BuildingWorld):
    severities: ClassVar[Mapping[str, Mapping[str, float]]]
    """By difficulty: the values that fields of the world's own record start with."""


def encodings_with(feelings: int) -> dict[str, Encoding]:
    """Pyre's egocentric encoding, with room for that many more numbers."""
    encoding = egocentric.ENCODING._replace(size=egocentric.ENCODING.size + feelings)
    return {encoding.name: encoding}
