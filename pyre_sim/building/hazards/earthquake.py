"""Aftershocks bring weak cells down as rubble. The `fire` layer marks the cracked cells, and `smoke` is dust."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.building.hazards.world import HazardEpisodes, HazardWorld, encodings_with
from pyre_sim.building.world import own_record
from pyre_sim.compiled import kernel, rule, uniform
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import MOVE, WAIT
from pyre_sim.pyre.draws import FIRE_DRAWS, next_uniform, step_key
from pyre_sim.pyre.fire import SMOKE_DAMAGE
from pyre_sim.world import Actions, Memory, Rows, Style, Tile

CRACKED = s.BURNING
CRACKS_BELOW = 6.0
"""A shock takes less than 1 from a cell's strength, so only a cell that was cracked can fall."""
LEAST_STRENGTH = 1.0
CORRIDOR_BRACING = 2.0
DEBRIS_DAMAGE, FALL_DAMAGE = 50.0, 100.0
DUST, DUST_SETTLES, NO_DUST = np.float32(0.75), np.float32(0.125), np.float32(0)
SHORTEST_LULL, LONGEST_LULL = 3, 7

CRACKS = Tile("><", "#ffd75f", "#3a3020")

QUAKE = own_record([("strength", "f4", (s.SMALL_GRID,)), ("sturdiness", "f8"), ("steps_to_shock", "i8")], __file__)


@rule
def lull(draw: float) -> int:
    return SHORTEST_LULL + int(draw * (LONGEST_LULL - SHORTEST_LULL + 1))


@kernel
def weaken_all(states: Any, owns: Any, rows: Any) -> None:
    """Only floor cells can crack: doorways and exits always stand."""
    for row in rows:
        state, own = states[row], owns[row]
        own.steps_to_shock = lull(next_uniform(state))
        for at in range(state.first_open, state.last_open + 1):
            if state.cell[at] == s.FLOOR:
                bracing = CORRIDOR_BRACING if state.zone[at] == s.CORRIDOR_ZONE else 1.0
                own.strength[at] = LEAST_STRENGTH + next_uniform(state) * own.sturdiness * bracing
                state.fire[at] = CRACKED if own.strength[at] < CRACKS_BELOW else 0


@rule
def bring_down(state: s.State, at: int) -> None:
    state.cell[at], state.fire[at], state.smoke[at] = s.OBSTACLE, 0, DUST
    state.exact_within = min(state.exact_within, state.distance[at])
    for beside in s.neighbours(state, at):
        if state.cell[beside] != s.WALL:
            state.smoke[beside] = DUST


@kernel
def shake_all(states: Any, owns: Any, rows: Any, damage: Any) -> None:
    for index, row in enumerate(rows):
        state, own = states[row], owns[row]
        for at in range(s.SMALL_GRID):
            state.smoke[at] = max(state.smoke[at] - DUST_SETTLES, NO_DUST)
        own.steps_to_shock -= 1
        if own.steps_to_shock == 0:
            damage[index] = DEBRIS_DAMAGE * (state.fire[state.at] == CRACKED)
            key = step_key(state, FIRE_DRAWS)
            # Cell 0 is in the border, so its draw is free.
            own.steps_to_shock = lull(uniform(key, 0))
            for at in range(state.first_open, state.last_open + 1):
                if state.cell[at] != s.FLOOR:
                    continue
                own.strength[at] -= uniform(key, at)
                if own.strength[at] < 0:
                    bring_down(state, at)
                    if at == state.at:
                        damage[index] = FALL_DAMAGE
                elif own.strength[at] < CRACKS_BELOW:
                    state.fire[at] = CRACKED
        damage[index] += SMOKE_DAMAGE[s.smoke_level(state.smoke[state.at])]


def _warning(cracked: list[bool]) -> str:
    places = [name for name, is_cracked in zip((*s.DIRECTIONS, "here"), cracked, strict=True) if is_cracked]
    return "An aftershock is about to strike." + (f" Debris will fall {', '.join(places)}." if places else "")


class QuakeEpisodes(HazardEpisodes):
    def place(self, rows: Rows) -> None:
        self.states["wind"][rows] = s.CALM
        weaken_all(self.states, self.own, rows)

    def spread(self, rows: Rows, damage: NDArray[np.float64]) -> None:
        shake_all(self.states, self.own, rows, damage)

    def rumbles(self, rows: Rows) -> NDArray[np.bool_]:
        """Whether a shock follows the next action."""
        return (self.own["steps_to_shock"][rows] == 1) & (self.endings[rows] == 0)

    def remarks(self, rows: Rows, style: Style, memory: Memory) -> list[str]:
        told = zip(self.rumbles(rows).tolist(), (self.around("fire", rows) > 0).tolist(), strict=True)
        return [_warning(cracked) if rumbles else "" for rumbles, cracked in told]

    def feelings(self, rows: Rows) -> NDArray[Any]:
        return self.rumbles(rows)[:, None]

    def risks(self, rows: Rows, privileged: bool) -> NDArray[np.uint8]:
        """Cracks are harmless between shocks."""
        return np.zeros((len(rows), s.SMALL_GRID), np.uint8)

    def scripted(self, policy: str, rows: Rows) -> Actions:
        """Both planners meet a shock on a sound cell if they can: by waiting, or else by the first move to one."""
        rows, actions = self._checked(rows), super().scripted(policy, rows)
        if policy in ("explorer", "oracle"):
            # A column for each move, and one for staying.
            walkable = np.isin(self.around("cell", rows), (s.FLOOR, s.OPEN_DOOR, s.EXIT))
            sound = walkable & (self.around("fire", rows) == 0)
            exposed = self.rumbles(rows) & ~sound[np.arange(len(rows)), np.minimum(actions, WAIT)] & sound.any(axis=1)
            actions[exposed] = np.where(sound[:, WAIT], WAIT, MOVE + sound.argmax(axis=1))[exposed]
        return actions

    def tiles(self, row: int) -> list[tuple[NDArray[np.bool_], Tile]]:
        return [(self.states["fire"][row] > 0, CRACKS)]


class EarthquakeWorld(HazardWorld):
    name = "earthquake"
    goal = "Escape the collapsing building."
    episodes_type = QuakeEpisodes
    own_type = QUAKE
    encodings = encodings_with(feelings=1)
    severities = {"easy": {"sturdiness": 40}, "medium": {"sturdiness": 10}, "hard": {"sturdiness": 11}}
    tile_legend = {"cracks": CRACKS}
    wording = {
        "I stand in flames.": "I stand under cracks.",
        "flames": "cracks",
        "fire": "cracks",
        "fire alarm": "creaking beams",
        "Fire bars": "Cracks bar",
        "Burning": "Cracked",
        "smoke": "dust",
        "smoke detector": "my own coughing",
    }
