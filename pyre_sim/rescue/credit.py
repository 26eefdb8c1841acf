"""Which of a step's events earn credit: the facts that the rubrics read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import States
from pyre_sim.rescue import state as s
from pyre_sim.world import Ending

Columns = dict[str, NDArray[Any]]


def _did(states: States, action: int) -> NDArray[Any]:
    return states["worked"] & (states["action"] == action)


def credit(states: States, events: NDArray[Any]) -> Columns:
    real = (events["chain"] != s.NO_CHAIN) & (events["chain"] < s.FIRST_DECOY)
    people = states["missing"] + states["following"] + states["dead"]
    return {
        "took_key": _did(states, s.TAKE_KEY) & real,
        "unlocked_cupboard": _did(states, s.UNLOCK_CUPBOARD) & real,
        "took_keycard": _did(states, s.TAKE_CARD) & real,
        "unlocked_door": _did(states, s.UNLOCK_DOOR) & (events["reading"] == s.COLD),
        "found_person": _did(states, s.TALK),
        "share_led_out": events["left"] * states["following"] / people.clip(1),
        "saved_all": states["ending"] == Ending.SUCCESS,
        # The dead count too, or letting someone burn would save the penalty.
        "abandoned": events["left"] & (states["following"] < people),
        "burns": ((states["ending"] == Ending.DEATH) & ~events["left"]).astype(int),
        "backdraught": states["backdraught"],
        "failed": ~states["worked"] & ~events["overtaken"],
    }


def reference_credit(states: States, events: NDArray[Any]) -> Columns:
    """As the rescue-gridworld package pays, weaknesses and all."""
    ours = credit(states, events)
    return ours | {
        "took_key": _did(states, s.TAKE_KEY) & (events["chain"] != s.NO_CHAIN),
        "unlocked_cupboard": _did(states, s.UNLOCK_CUPBOARD),
        "took_keycard": _did(states, s.TAKE_CARD),
        "unlocked_door": _did(states, s.UNLOCK_DOOR) & (events["reading"] != 0),
        "share_led_out": events["left"].astype(float),
        "saved_all": events["left"] & (states["missing"] == 0),
        "abandoned": np.zeros_like(ours["abandoned"]),
        "burns": ours["burns"] + events["overtaken"],
    }
