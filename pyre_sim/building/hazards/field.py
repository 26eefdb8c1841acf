"""The base of the hazards that are played outdoors. Their own record has `exits`, the number to place."""

from pyre_sim.building.hazards.sites import add_exits_all, scatter_obstacles_all
from pyre_sim.building.hazards.world import HazardEpisodes, HazardWorld
from pyre_sim.pyre.plans import Plan
from pyre_sim.pyre.state import CALM, WINDS
from pyre_sim.world import Memory, Rows, Style

SIDE = 22
"""The largest square that Pyre's small record holds."""

# For a level's `plans` and `winds`.
ON_THE_FIELD, NEVER_CALM = (0, 0), (0, CALM - 1)


class FieldEpisodes(HazardEpisodes):
    def place(self, rows: Rows) -> None:
        add_exits_all(self.states, rows, self.own["exits"][rows])
        scatter_obstacles_all(self.states, rows)

    def remarks(self, rows: Rows, style: Style, memory: Memory) -> list[str]:
        """Of Pyre's styles, only the narrative tells the wind."""
        winds = self.states["wind"][rows].tolist()
        return ["" if style == "narrative" else f"The wind pushes {WINDS[wind]}." for wind in winds]


class FieldWorld(HazardWorld):
    plans = {"field": Plan(["." * SIDE] * SIDE, starts=".")}
    wording = {"I am out of the building.": "I am safe.", "main corridor": "open", "wall": "fence"}
