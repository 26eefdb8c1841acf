"""Where each random number of an episode comes from."""

from typing import Any

import numpy as np

from pyre_sim.compiled import mix, rule, uniform
from pyre_sim.pyre.state import State

SETUP_STREAM, NOISE_STREAM = range(2)
FIRE_DRAWS, POLICY_DRAWS = range(2)


@rule
def next_uniform(state: State) -> float:
    """The next number of the sequence that sets an episode up."""
    state.setup_draws += np.uint64(1)
    return uniform(mix(state.seed, SETUP_STREAM), state.setup_draws)


@rule
def next_integer(state: State, low: int, high: int) -> int:
    """From `low` to `high`, both included."""
    return low + int(next_uniform(state) * (high - low + 1))


@rule
def step_key(state: State, purpose: int) -> Any:
    """Keys this step's draws. Forks that share `noise` draw the same numbers whatever their agents do."""
    return mix(state.noise, 2 * state.steps + purpose)
