"""Copies of an episode with noise in place of what its agent cannot perceive."""

import numpy as np

from pyre_sim.pyre.observation import grid
from pyre_sim.pyre.paths import STALE
from pyre_sim.pyre.state import BURNING, FULL_FIRE, UNSEEN, ZONES

ROW = np.array([0])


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
    if world.name == "pyre":
        return scrambled(episodes, grid(episodes.states[0], "recalled_cell") == UNSEEN, rng)
    for name, *_ in world.hidden:
        episodes.states[name] = 9 * rng.random(episodes.states[name].shape)
    return episodes
