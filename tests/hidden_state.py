"""Copies of an episode with noise in place of what its agent cannot perceive."""

import numpy as np

from pyre_sim.pyre.observation import coordinates, grid
from pyre_sim.pyre.paths import STALE
from pyre_sim.pyre.state import BURNING, FULL_FIRE, UNSEEN, ZONES
from pyre_sim.pyre.world import PyreWorld
from pyre_sim.voices.sources import EARSHOT, SEES_FIRE_WITHIN

ROW = np.array([0])
HIDDEN_LAYERS = {"rising-water": ["depth", "inflow"], "earthquake": ["strength"], "spill": ["toxin", "leak"]}
"""Fields of a hazard's own record."""


def scrambled(episodes, hidden, rng):
    """Of a building, in its `hidden` cells. The alarm carries through walls, so it is left as it was."""
    copy = episodes.fork(ROW)
    state = copy.states[0]
    alarm, count = grid(state, "fire").max() >= BURNING, hidden.sum()
    # Mostly walls and obstacles, so that the true routes to the exits are cut.
    grid(state, "cell")[hidden] = rng.choice(6, size=count, p=[0.1, 0.3, 0.1, 0.1, 0.1, 0.3])
    grid(state, "zone")[hidden] = rng.integers(len(ZONES), size=count)
    grid(state, "smoke")[hidden] = rng.random(count)
    grid(state, "fire")[hidden] = rng.integers(FULL_FIRE + 1 if alarm else BURNING, size=count)
    state["exact_within"] = STALE
    return copy


def with_other_secrets(world, episodes, rng):
    """Of any world, and with another future."""
    episodes = episodes.fork(ROW, np.array([7]))
    if isinstance(world, PyreWorld):
        state = episodes.states[0]
        hidden = grid(state, "recalled_cell") == UNSEEN
        if world.name == "voices":
            # A speaker tells of flames that the speaker can see.
            [[x, y]], (ys, xs) = coordinates(state, state["at"]), np.indices(hidden.shape)
            hidden &= abs(xs - x) + abs(ys - y) > EARSHOT + SEES_FIRE_WITHIN
        for name in HIDDEN_LAYERS.get(world.name, ()):
            episodes.own[name] = 9 * rng.random(episodes.own[name].shape)
        return scrambled(episodes, hidden, rng)
    for name, *_ in world.hidden:
        episodes.states[name] = 9 * rng.random(episodes.states[name].shape)
    return episodes
