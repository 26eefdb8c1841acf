"""The base of the guides to worlds that are made of Pyre's parts."""

from typing import Any

from numpy.typing import NDArray

from pyre_rl.viewer.worlds.base import Json, counted
from pyre_rl.viewer.worlds.pyre import PyreGuide
from pyre_sim.building.world import BuildingWorld
from pyre_sim.pyre.observation import without_border


class BuildingGuide(PyreGuide):
    world: BuildingWorld
    aim: str
    """The goal, with `{limit}` for the steps allowed."""

    def goal(self, episodes: Any) -> str:
        return self.aim.format(limit=counted(int(episodes.states[0]["max_steps"]), "step"))

    def layers(self, episodes: Any) -> dict[str, NDArray[Any]]:
        """Flat grids like those of Pyre's record. The painter finds each on its cells, as the agent last saw it."""
        return {}

    def scene(self, episodes: Any) -> Json:
        state, layers = episodes.states[0], self.layers(episodes)
        return {"layers": {name: without_border(state, layer).ravel().tolist() for name, layer in layers.items()}}


class FieldGuide(BuildingGuide):
    """Outdoors."""

    def feedback(self, before: Any, action: int, after: Any) -> str | None:
        said = super().feedback(before, action, after)
        return said and self.world.reworded(said)
