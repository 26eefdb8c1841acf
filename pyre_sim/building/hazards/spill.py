"""An invisible toxin drifts over a yard on the wind. The agent feels only what each step costs it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.building.hazards.field import NEVER_CALM, ON_THE_FIELD, FieldEpisodes, FieldWorld
from pyre_sim.building.hazards.world import encodings_with
from pyre_sim.building.world import own_record
from pyre_sim.compiled import kernel, rule, uniform
from pyre_sim.pyre import state as s
from pyre_sim.pyre.difficulty import LEVELS
from pyre_sim.pyre.draws import FIRE_DRAWS, step_key
from pyre_sim.pyre.sense_arrays import SenseArrays
from pyre_sim.world import Memory, Rows, Style, Tile

# Single precision, or the loop would run at half the vector width.
STRAIGHT, SLANTING, FADES_BELOW, NONE = np.float32(0.85), np.float32(0.06), np.float32(0.05), np.float32(0)
HEAD_START = 12
"""The steps for which the leaks have run when the episode starts."""
WORST_DOSE = 20.0
VEER_DRAW = 0

THIN_TOXIN, THICK_TOXIN = Tile(" :", "#d787ff", "#1f1428"), Tile("::", "#ffd7ff", "#5f1f87")

SPILL = own_record(
    [
        ("toxin", "f4", (s.SMALL_GRID,)),
        # The explorer's guess at each cell's dose, from its own losses and the wind alone.
        ("suspected", "u1", (s.SMALL_GRID,)),
        *[(name, "f8") for name in ("leak", "veer", "loss", "loss_before")],
        ("exits", "i8"),
    ],
    __file__,
)


@rule
def downwind(state: s.State, wind: int) -> int:
    return s.WIND_DY[wind % s.CALM] * state.stride + s.WIND_DX[wind % s.CALM]


@kernel
def drift_all(states: Any, owns: Any, scratches: Any, rows: Any, steps: int) -> None:
    """Each cell takes most of what was upwind of it, and a little from 45 degrees to either side."""
    air = scratches[0].air
    for row in rows:
        state, own = states[row], owns[row]
        first, key = state.first_open, step_key(state, FIRE_DRAWS)
        # Shifted views, so that the loop vectorises.
        cells, toxin = state.cell[first : state.last_open + 1], own.toxin[first:]
        straight = air[first - downwind(state, state.wind) :]
        left = air[first - downwind(state, state.wind + s.CALM - 1) :]
        right = air[first - downwind(state, state.wind + 1) :]
        for step in range(steps):
            for at in range(s.SMALL_GRID):
                air[at] = own.toxin[at]
            for at in range(len(cells)):
                carried = STRAIGHT * straight[at] + SLANTING * (left[at] + right[at])
                toxin[at] = NONE if (cells[at] == s.WALL) | (carried < FADES_BELOW) else carried
            puff = own.leak * (0.5 + uniform(key, steps + step))
            for source in state.flames[: state.sources]:
                own.toxin[source] += puff


@rule
def suspect_the_line(state: s.State, own: Any) -> None:
    """A plume lies along the wind, so what hurts here hurts upwind and downwind too."""
    x, y = state.at % state.stride, state.at // state.stride
    for along in range(-state.stride, state.stride):
        far_x, far_y = x + along * s.WIND_DX[state.wind], y + along * s.WIND_DY[state.wind]
        if 0 <= far_x < state.stride and 0 <= far_y < state.height + 2:
            own.suspected[far_y * state.stride + far_x] = int(own.loss)


@kernel
def dose_all(states: Any, owns: Any, rows: Any, damage: Any) -> None:
    """Each agent breathes, and then the wind may veer."""
    for index, row in enumerate(rows):
        state, own = states[row], owns[row]
        damage[index] = 0.0 if state.ending else np.floor(2 * min(own.toxin[state.at], WORST_DOSE)) / 2
        own.loss_before = own.loss
        own.loss = damage[index]
        if own.loss >= 1 or own.suspected[state.at] > 0:
            suspect_the_line(state, own)
        draw = uniform(step_key(state, FIRE_DRAWS), VEER_DRAW)
        if draw < own.veer:
            state.wind = (state.wind + (1 if draw < own.veer / 2 else s.CALM - 1)) % s.CALM
            for at in range(s.SMALL_GRID):
                own.suspected[at] = 0


def _symptoms(loss: float, before: float) -> str:
    if not loss:
        return "The pain has stopped." if before else ""
    trend = "more than" if loss > before else "less than" if loss < before else "as much as"
    return f"I just lost {loss:g} health, {trend} the step before."


class SpillEpisodes(FieldEpisodes):
    def place(self, rows: Rows) -> None:
        self.states["fire"][rows] = 0
        super().place(rows)
        drift_all(self.states, self.own, self.scratch, rows, HEAD_START)

    def spread(self, rows: Rows, damage: NDArray[np.float64]) -> None:
        drift_all(self.states, self.own, self.scratch, rows, 1)
        dose_all(self.states, self.own, rows, damage)

    def _senses(self, rows: Rows, memory: Memory) -> SenseArrays:
        """No danger is ever seen, so no route may claim to go round one."""
        senses = super()._senses(rows, memory)
        senses.recalled["round_fire"] = s.FAR
        return senses

    def remarks(self, rows: Rows, style: Style, memory: Memory) -> list[str]:
        symptoms = map(_symptoms, self.own["loss"][rows].tolist(), self.own["loss_before"][rows].tolist())
        return [" ".join(told).strip() for told in zip(super().remarks(rows, style, memory), symptoms, strict=True)]

    def feelings(self, rows: Rows) -> NDArray[Any]:
        return np.column_stack([self.own["loss"][rows], self.own["loss_before"][rows]]) / WORST_DOSE

    def risks(self, rows: Rows, privileged: bool) -> NDArray[np.uint8]:
        if privileged:
            return np.minimum(self.own["toxin"][rows], WORST_DOSE).astype(np.uint8)
        return self.own["suspected"][rows]

    def tiles(self, row: int) -> list[tuple[NDArray[np.bool_], Tile]]:
        toxin, floor = self.own["toxin"][row], self.states["cell"][row] == s.FLOOR
        return [(floor & (toxin >= 0.5), THIN_TOXIN), (floor & (toxin >= 5), THICK_TOXIN)]


class SpillWorld(FieldWorld):
    name = "spill"
    goal = "Escape the yard. An invisible toxin drifts on the wind."
    episodes_type = SpillEpisodes
    own_type = SPILL
    encodings = encodings_with(feelings=2)
    levels = {
        name: LEVELS[name]._replace(fires=leaks, winds=NEVER_CALM, plans=ON_THE_FIELD)
        for name, leaks in {"easy": (2, 2), "medium": (4, 6), "hard": (8, 10)}.items()
    }
    severities = {
        "easy": {"leak": 10, "veer": 0, "exits": 4},
        "medium": {"leak": 15, "veer": 0.02, "exits": 3},
        "hard": {"leak": 20, "veer": 0.04, "exits": 2},
    }
    wording = {**FieldWorld.wording, "The air is clear.": "The air looks clear.", "Unseen past fire": "Unseen"}
    tile_legend = {"toxin": THIN_TOXIN, "toxin that costs 5 or more": THICK_TOXIN}
