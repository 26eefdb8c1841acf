"""What a rubric is, and the outcome, which every world has."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.world import Ending, Facts

Scores = NDArray[Any]
Rubric = Callable[[Facts], Scores]
"""A pure function from a batch of steps to a number for each."""

_OUTCOMES = {Ending.RUNNING: 0.0, Ending.SUCCESS: 1.0, Ending.DEATH: -1.0, Ending.TIMEOUT: -0.5}
_OUTCOME_BY_CODE = np.array([_OUTCOMES[ending] for ending in Ending])


def succeeded(facts: Facts) -> NDArray[np.bool_]:
    return facts["ending"] == Ending.SUCCESS.value


def died(facts: Facts) -> NDArray[np.bool_]:
    return facts["ending"] == Ending.DEATH.value


def timed_out(facts: Facts) -> NDArray[np.bool_]:
    return facts["ending"] == Ending.TIMEOUT.value


def outcome(facts: Facts) -> Scores:
    return _OUTCOME_BY_CODE[facts["ending"]]
