"""Lighting the first fires elsewhere, and measuring how they threaten the agent.

They share a file because Numba's cache would miss an edit to another in this folder.
"""

from typing import Any

import numpy as np

from pyre_sim.compiled import kernel, rule
from pyre_sim.pyre.fire import GROWTH, THROUGH_CLOSED_DOOR
from pyre_sim.pyre.paths import BARRED, flood
from pyre_sim.pyre.sight import flood_sight
from pyre_sim.pyre.start import FALLBACK_PLAN, light_fires
from pyre_sim.pyre.state import (
    BURNING,
    CLOSED_DOOR,
    FAR,
    FUEL,
    GENERATED,
    KINDLED,
    Scratch,
    State,
    is_solid,
    neighbours,
)

DRAWS_PER_PLACEMENT = 2**16
"""More than setting an episode up takes, so that no two placements share a draw."""

STEPS_TO_BURN = np.ceil((BURNING - KINDLED) / GROWTH)
NEVER = 1000.0

TIMES = ("deadline", "arrival", "route_margin", "route_length", "first_exit_burns", "last_exit_burns")
"""In steps: the forecasts for the agent's cell; its least lead over the fire on the shortest ways out, and their
length; and when fire reaches the exits."""
RINGS = np.array([5, 12, 24])
"""These walking distances from the agent divide the building into rings, with one more beyond the last."""
HORIZONS = np.array([10, 20, 40])
THREATS = np.dtype(
    [
        *[(name, "f8") for name in TIMES],
        ("cells", "f8", (len(RINGS) + 1,)),
        *[(name, "f8", (len(RINGS) + 1, len(HORIZONS))) for name in ("burning", "cut_off")],
    ]
)
"""Also each ring's cells, and how many of them burn, or have no way out left, by each horizon."""


@kernel
def relight_all(states: Any, scratches: Any, numbers: Any, layouts: Any) -> None:
    """Gives fresh episodes the placement of their number: as many fires as before, drawn by the same rule."""
    scratch = scratches[0]
    for row in range(len(states)):
        state = states[row]
        if not numbers[row]:
            continue
        for index in range(state.flame_count):
            state.fire[state.flames[index]] = 0
        state.flame_count = 0
        state.setup_draws += np.uint64(numbers[row] * DRAWS_PER_PLACEMENT)
        layout = layouts[FALLBACK_PLAN if state.plan == GENERATED else state.plan]
        light_fires(state, scratch, state.sources, layout.exit_clearance)
        flood_sight(state, scratch)


@rule
def measure_walks(state: State, scratch: Scratch, sources: int, walks: Any) -> None:
    """From the cells in `scratch.queue[:sources]`."""
    for at in range(len(walks)):
        walks[at] = BARRED if is_solid(state.cell[at]) else FAR
    for index in range(sources):
        walks[scratch.queue[index]] = 0
    flood(state, walks, scratch.queue, sources)


@rule
def forecast_arrivals(state: State, scratch: Scratch, arrival: Any) -> None:
    """Shortest paths from the fires, on which crossing to a cell takes the mean time that it takes to catch."""
    queue, queued = scratch.queue, scratch.mark
    for at in range(len(arrival)):
        arrival[at], queued[at] = NEVER, False
    for index in range(state.flame_count):
        queue[index] = state.flames[index]
        arrival[queue[index]] = STEPS_TO_BURN[state.zone[queue[index]]]
    head, tail = 0, state.flame_count
    while head < tail:
        at = queue[head % len(queue)]
        head += 1
        queued[at] = False
        for direction, beside in enumerate(neighbours(state, at)):
            if is_solid(state.cell[beside]):
                continue
            door = THROUGH_CLOSED_DOOR if state.cell[beside] == CLOSED_DOOR else 1.0
            chance = min(1.0, state.catch[direction] * FUEL[state.zone[beside]] * door)
            then = np.float32(arrival[at] + 1 / chance + STEPS_TO_BURN[state.zone[beside]])
            if then < arrival[beside]:
                arrival[beside] = then
                queue[tail % len(queue)] = beside
                tail += 1 - queued[beside]
                queued[beside] = True


@rule
def forecast_deadlines(state: State, scratch: Scratch, arrival: Any, deadline: Any) -> None:
    """A cell must be left before its fire arrives, and a step before the deadline of its best neighbour."""
    queue, queued = scratch.queue, scratch.mark
    for at in range(len(deadline)):
        deadline[at], queued[at] = -NEVER, False
    for index in range(state.exit_count):
        queue[index] = state.exits[index]
        deadline[queue[index]] = arrival[queue[index]]
    head, tail = 0, state.exit_count
    while head < tail:
        at = queue[head % len(queue)]
        head += 1
        queued[at] = False
        for beside in neighbours(state, at):
            then = min(arrival[beside], np.float32(deadline[at] - 1))
            if then > deadline[beside] and not is_solid(state.cell[beside]):
                deadline[beside] = then
                queue[tail % len(queue)] = beside
                tail += 1 - queued[beside]
                queued[beside] = True


@rule
def summarise(state: State, walk: Any, to_exit: Any, arrival: Any, deadline: Any, threat: Any) -> None:
    threat.deadline, threat.arrival, threat.route_length = deadline[state.at], arrival[state.at], to_exit[state.at]
    threat.route_margin = threat.first_exit_burns = NEVER
    for index in range(state.exit_count):
        threat.first_exit_burns = min(threat.first_exit_burns, arrival[state.exits[index]])
        threat.last_exit_burns = max(threat.last_exit_burns, arrival[state.exits[index]])
    for at in range(len(walk)):
        if walk[at] >= FAR:
            continue
        if walk[at] + to_exit[at] == to_exit[state.at]:
            threat.route_margin = min(threat.route_margin, arrival[at] - walk[at])
        ring = 0
        while ring < len(RINGS) and walk[at] > RINGS[ring]:
            ring += 1
        threat.cells[ring] += 1
        for index in range(len(HORIZONS)):
            threat.burning[ring, index] += arrival[at] <= HORIZONS[index]
            threat.cut_off[ring, index] += deadline[at] <= HORIZONS[index]


@kernel
def forecast_all(states: Any, scratches: Any, walks: Any, times: Any, threats: Any) -> None:
    """Fills in `threats`, which come as zeros. `walks` and `times` are working space, of two grids each."""
    scratch = scratches[0]
    walk, to_exit, arrival, deadline = walks[0], walks[1], times[0], times[1]
    for row in range(len(states)):
        state = states[row]
        scratch.queue[0] = state.at
        measure_walks(state, scratch, 1, walk)
        for index in range(state.exit_count):
            scratch.queue[index] = state.exits[index]
        measure_walks(state, scratch, state.exit_count, to_exit)
        forecast_arrivals(state, scratch, arrival)
        forecast_deadlines(state, scratch, arrival, deadline)
        summarise(state, walk, to_exit, arrival, deadline, threats[row])
