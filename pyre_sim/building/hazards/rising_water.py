"""Water bursts in, finds its level and slows the agent. The `fire` layer holds its depth in centimetres."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.building.hazards.sites import add_exits_all
from pyre_sim.building.hazards.world import HazardEpisodes, HazardWorld
from pyre_sim.building.world import own_record
from pyre_sim.compiled import kernel, rule, uniform
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import MOVED
from pyre_sim.pyre.draws import FIRE_DRAWS, next_integer, step_key
from pyre_sim.pyre.observation import coordinates
from pyre_sim.pyre.percept import Offset
from pyre_sim.world import Memory, Rows, Style, Tile

WADING, DEEP, CHEST_DEEP, CEILING = 30, s.BURNING, s.BLOCKS_EXIT, s.FULL_FIRE
DEEP_DAMAGE, CHEST_DEEP_DAMAGE = 3.0, 10.0
NOTICED = 5
"""The least difference in depth that the agent tells of."""
ROUNDS_PER_STEP = 4
"""Even, so that the last round writes into the record."""
# Single precision, or the loops would run at half the vector width.
OPEN_FLOW, CLOSED_DOOR_FLOW, NONE = np.float32(0.22), np.float32(0.01), np.float32(0)
SOAKS_AWAY_BELOW = np.float32(0.001)

SHALLOW_WATER = Tile(" ~", "#5fafff", "#121c2a")
SLOWING_WATER = Tile("~~", "#87d7ff", "#14406a")
DEEP_WATER = Tile("~~", "#d7ffff", "#005fd7")
HIGH_GROUND = Tile(" ^", "#000000", "#00d75f")

WATER = own_record(
    [
        ("depth", "f4", (s.SMALL_GRID,)),
        ("inflow", "f8"),
        *[(name, "i8") for name in ("breaches", "high_places", "first_high_place")],
    ],
    __file__,
)


@kernel
def breach_all(states: Any, owns: Any, rows: Any) -> None:
    """The flood breaks in through some of the exits, which move to the front of the list."""
    for row in rows:
        state, own = states[row], owns[row]
        own.first_high_place = state.exit_count
        for index in range(own.breaches):
            drawn = next_integer(state, index, state.exit_count - 1)
            at = state.exits[drawn]
            state.exits[drawn] = state.exits[index]
            state.exits[index] = at
            own.depth[at], state.fire[at] = CEILING, CEILING


@rule
def level_out(state: s.State, flow: Any, old: Any, new: Any) -> None:
    """Neighbours share the gap between their depths, at the lesser of their two rates."""
    row, one = np.uint64(state.stride), np.uint64(1)
    for at in range(np.uint64(state.first_open), np.uint64(state.last_open + 1)):
        depth, rate = old[at], flow[at]
        north = min(rate, flow[at - row]) * (old[at - row] - depth)
        south = min(rate, flow[at + row]) * (old[at + row] - depth)
        east = min(rate, flow[at + one]) * (old[at + one] - depth)
        west = min(rate, flow[at - one]) * (old[at - one] - depth)
        depth += (north + south) + (east + west)
        new[at] = depth if depth >= SOAKS_AWAY_BELOW else NONE


@kernel
def flow_all(states: Any, owns: Any, rows: Any, damage: Any) -> None:
    flow, halfway = np.zeros(s.SMALL_GRID, np.float32), np.zeros(s.SMALL_GRID, np.float32)
    for index, row in enumerate(rows):
        state, own = states[row], owns[row]
        for at in range(s.SMALL_GRID):
            cell = state.cell[at]
            flow[at] = NONE if s.is_solid(cell) else CLOSED_DOOR_FLOW if cell == s.CLOSED_DOOR else OPEN_FLOW
        for high_place in state.exits[own.first_high_place : state.exit_count]:
            flow[high_place] = NONE
        # A move into water takes the time of two steps.
        wades = state.result == MOVED and state.fire[state.at] >= WADING
        state.max_steps = max(state.steps + 1, state.max_steps - wades)
        inflow = own.inflow * (0.5 + uniform(step_key(state, FIRE_DRAWS), 0))
        old, new = own.depth[:], halfway
        for _ in range(ROUNDS_PER_STEP * (1 + wades)):
            for source in state.flames[: state.sources]:
                old[source] = min(old[source] + inflow / ROUNDS_PER_STEP, CEILING)
            for breach in state.exits[: own.breaches]:
                old[breach] = CEILING
            level_out(state, flow, old, new)
            old, new = new, old
        for at in range(s.SMALL_GRID):
            state.fire[at] = np.int32(own.depth[at])
        depth = state.fire[state.at]
        damage[index] = (1 + wades) * (CHEST_DEEP_DAMAGE if depth >= CHEST_DEEP else DEEP_DAMAGE * (depth >= DEEP))


def _water(depths: list[int], solid: list[bool]) -> Iterator[str]:
    """Both lists hold the four neighbours, and then the agent's cell."""
    here = depths[-1]
    if here:
        yield f"The water is {here} cm deep{', and slows me' if here >= WADING else ''}."
    deeper = [name for way, name in enumerate(s.DIRECTIONS) if not solid[way] and depths[way] >= here + NOTICED]
    if deeper:
        yield f"It gets deeper {', '.join(deeper)}." if here else f"Water lies {', '.join(deeper)}."


class WaterEpisodes(HazardEpisodes):
    def place(self, rows: Rows) -> None:
        self.states["fire"][rows], self.states["wind"][rows] = 0, s.CALM
        breach_all(self.states, self.own, rows)
        add_exits_all(self.states, rows, self.own["high_places"][rows])

    def spread(self, rows: Rows, damage: NDArray[np.float64]) -> None:
        flow_all(self.states, self.own, rows, damage)

    def high_places(self, row: int) -> NDArray[np.uint16]:
        return self.states["exits"][row, self.own["first_high_place"][row] : self.states["exit_count"][row]]

    def remarks(self, rows: Rows, style: Style, memory: Memory) -> list[str]:
        depths = self.around("fire", rows).tolist()
        solids = np.isin(self.around("cell", rows), (s.WALL, s.OBSTACLE)).tolist()
        return [
            " ".join([*_water(depth, solid), *self._high_ground(row)])
            for row, depth, solid in zip(rows.tolist(), depths, solids, strict=True)
        ]

    def _high_ground(self, row: int) -> Iterator[str]:
        state = self.states[row]
        for at in self.high_places(row).tolist():
            if at in state["in_sight"][1 : state["sight_count"]].tolist():
                (x, y), (own_x, own_y) = coordinates(state, [at, state["at"]])
                yield f"The exit {Offset(x - own_x, y - own_y)} is high ground."

    def tiles(self, row: int) -> list[tuple[NDArray[np.bool_], Tile]]:
        depth, cell = self.states["fire"][row], self.states["cell"][row]
        return [
            (depth > 0, SHALLOW_WATER),
            (depth >= WADING, SLOWING_WATER),
            (depth >= DEEP, DEEP_WATER),
            ((depth > 0) & (cell == s.CLOSED_DOOR), Tile(" D", "#005fd7", "#d7af5f")),
            ((depth > 0) & (depth < CHEST_DEEP) & (cell == s.EXIT), Tile(" E", "#005fd7", "#00d75f")),
            (np.isin(np.arange(len(cell)), self.high_places(row)), HIGH_GROUND),
        ]


class RisingWaterWorld(HazardWorld):
    name = "rising-water"
    goal = "Escape the flooding building."
    episodes_type = WaterEpisodes
    own_type = WATER
    severities = {
        "easy": {"inflow": 100, "breaches": 0, "high_places": 1},
        "medium": {"inflow": 150, "breaches": 1, "high_places": 1},
        "hard": {"inflow": 40, "breaches": 2, "high_places": 1},
    }
    tile_legend = {
        "water": SHALLOW_WATER,
        f"from {WADING} cm": SLOWING_WATER,
        f"from {DEEP} cm": DEEP_WATER,
        "high ground": HIGH_GROUND,
    }
    wording = {
        "flames": "deep water",
        "fire": "deep water",
        "fire alarm": "flood alarm",
        "Fire bars": "Deep water bars",
        "Burning": "Deep",
        "hot": "wet",
        "I am out of the building.": "I am safe.",
    }
