"""The explorer's choice of a goal, and the step toward a goal that it shares with the oracle."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.compiled import kernel
from pyre_sim.pyre.scripted import take_shortest
from pyre_sim.pyre.state import FAR

POLICIES = ("wait", "random", "explorer", "oracle")


def explorer_walks(noticed: NDArray[Any], recalled: NDArray[Any]) -> NDArray[np.int16]:
    """The walks to the first of these goals that it knows a way to. It reads only what a prompt can say."""
    to_lift, to_exit = noticed["to_lift"], recalled["to_exit"]
    worth_it = ~noticed["lift_smoked"] & (to_lift.min(axis=1) < to_exit.min(axis=1))
    goals = [np.where(worth_it[:, None], to_lift, FAR), to_exit, recalled["to_unseen"], to_lift, noticed["to_stair_up"]]
    return np.select([walks.min(axis=1, keepdims=True) < FAR for walks in goals], goals, FAR).astype(np.int16)


@kernel
def follow_all(states: Any, rows: Any, walks: Any, actions: Any) -> None:
    for index, row in enumerate(rows):
        actions[index] = take_shortest(states[row], walks[index])
