"""Ignition, growth, smoke and damage."""

import numpy as np

from pyre_sim.compiled import rule, uniform
from pyre_sim.pyre.draws import FIRE_DRAWS, step_key
from pyre_sim.pyre.state import (
    BURNING,
    CLOSED_DOOR,
    FUEL,
    FULL_FIRE,
    KINDLED,
    OBSTACLE,
    Scratch,
    State,
    is_solid,
    neighbours,
    smoke_level,
)

THROUGH_CLOSED_DOOR = 0.15
GROWTH = np.rint(0.15 * FULL_FIRE * FUEL).astype(np.uint8)
BURN_OUT_TIME = 5

# Single precision throughout, or the smoke loop would run at half the vector width.
NOTHING, EVERYTHING, THOUSANDTH = np.float32(0), np.float32(1), np.float32(0.001)
SMOKE_SOURCE = np.float32(0.3)
SMOKE_FLOW, SMOKE_FLOW_AT_CLOSED_DOOR = np.float32(0.2), np.float32(0.2 * 0.4)

SMOKE_DAMAGE = (0.0, 0.5, 2.0, 5.0)
FIRE_DAMAGE = 10.0


@rule
def kindle(state: State, at: int) -> None:
    state.fire[at] = KINDLED
    state.flames[state.flame_count] = at
    state.flame_count += 1


@rule
def ignite(state: State, scratch: Scratch) -> None:
    # Listing the draws without a branch, then making the few that count, is much faster than testing as we go.
    draws = 0
    for index in range(state.flame_count):
        source = state.flames[index]
        for direction, target in enumerate(neighbours(state, source)):
            scratch.queue[draws] = 4 * source + direction
            draws += (state.fire[source] >= BURNING) & (state.fire[target] == 0) & ~is_solid(state.cell[target])
    key = step_key(state, FIRE_DRAWS)
    for index in range(draws):
        source, direction = scratch.queue[index] >> 2, scratch.queue[index] & 3
        target = neighbours(state, source)[direction]
        door = THROUGH_CLOSED_DOOR if state.cell[target] == CLOSED_DOOR else 1.0
        chance = state.catch[direction] * FUEL[state.zone[target]] * door
        if uniform(key, scratch.queue[index]) < chance and state.fire[target] == 0:
            kindle(state, target)


@rule
def grow(state: State, old_flames: int) -> None:
    """The first `old_flames` of the list had fire before this step; the rest were just ignited."""
    kept = 0
    for index in range(state.flame_count):
        at = state.flames[index]
        if index < old_flames:
            state.timer[at] += state.fire[at] >= BURNING
            state.fire[at] = min(FULL_FIRE, state.fire[at] + GROWTH[state.zone[at]])
        if state.timer[at] >= BURN_OUT_TIME and state.fire[at] == FULL_FIRE:
            state.cell[at], state.fire[at] = OBSTACLE, 0
            # Cached distances stay exact for cells that are no farther from an exit than the new rubble.
            state.exact_within = min(state.exact_within, state.distance[at])
        else:
            state.flames[kept] = at
            kept += 1
    state.flame_count = kept


@rule
def spread_smoke(state: State, scratch: Scratch) -> None:
    # Unsigned indices spare the check for negative ones, which would stop the loops from vectorising.
    first, stop = np.uint64(state.first_open), np.uint64(state.last_open + 1)
    row, one = np.uint64(state.stride), np.uint64(1)
    air = scratch.air
    for at in range(first - row, stop + row):
        smoke = state.smoke[at]
        air[at] = NOTHING if is_solid(state.cell[at]) else smoke
    for at in range(first, stop):
        old, cell = state.smoke[at], state.cell[at]
        excess = (max(air[at - row] - old, NOTHING) + max(air[at + row] - old, NOTHING)) + (
            max(air[at + one] - old, NOTHING) + max(air[at - one] - old, NOTHING)
        )
        inflow = excess * (SMOKE_FLOW_AT_CLOSED_DOOR if cell == CLOSED_DOOR else SMOKE_FLOW)
        source = SMOKE_SOURCE if state.fire[at] >= BURNING else NOTHING
        new = min(max(old + source + inflow - np.float32(state.venting[at]) * THOUSANDTH, NOTHING), EVERYTHING)
        state.smoke[at] = old if is_solid(cell) else new


@rule
def damage_here(state: State) -> float:
    return SMOKE_DAMAGE[smoke_level(state.smoke[state.at])] + FIRE_DAMAGE * (state.fire[state.at] >= BURNING)


@rule
def beside_fire(state: State, at: int) -> bool:
    burns = False
    for beside in neighbours(state, at):
        burns |= state.fire[beside] >= BURNING
    return burns
