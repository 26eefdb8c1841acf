"""Action codes, their labels and their text."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.calls import read_call
from pyre_sim.epidemic.city import MOST_DISTRICTS, NAMES, present
from pyre_sim.errors import UsageError


class Verb(IntEnum):
    WAIT = 0
    ALLOCATE = 1
    RESTRICT = 2
    TEST = 3


IDLE = 0
ID_LIMIT = 1000
"""A district id from here on is unreadable. A smaller one that the city lacks is an action, and is penalised."""

_AIMED = (Verb.ALLOCATE, Verb.RESTRICT, Verb.TEST)
_SIGNATURES = {"wait": (), **{verb.name.lower(): ("district_id",) for verb in _AIMED}}


def code(verb: Any, district: Any) -> Any:
    """The action code of a verb that names a district, for numbers or arrays."""
    return district * len(_AIMED) + verb


def decode(actions: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The verbs and their districts. Waiting has district 0."""
    if ((actions < 0) | (actions > code(Verb.TEST, ID_LIMIT - 1))).any():
        raise UsageError("that is not an action code of the epidemic")
    districts, verbs = np.divmod(actions.astype(np.int64) - 1, len(_AIMED))
    return np.where(actions == IDLE, Verb.WAIT, verbs + 1), np.maximum(districts, 0)


INITIALS = tuple(name[0].upper() for name in NAMES)
LABELS = (*NAMES, *INITIALS, *map(str.lower, INITIALS), "wait")
MENU = np.array([*(code(verb, district) for verb in _AIMED for district in range(MOST_DISTRICTS)), IDLE])
"""The action under each label."""


def on_offer(percepts: NDArray[Any]) -> NDArray[np.bool_]:
    """As `[row, label]`. Restricting a restricted district is allowed, but is only another way to wait."""
    exists = present(percepts)
    affordable = exists & (percepts["resources"] > 0)[:, None]
    return np.hstack([affordable, exists & ~percepts["restricted"], affordable, np.ones((len(percepts), 1), bool)])


def parse(text: str) -> int | None:
    call = read_call(text, _SIGNATURES)
    if call is None:
        return None
    if call.verb == "wait":
        return IDLE
    district = call.arguments.get("district_id")
    if type(district) is not int or not 0 <= district < ID_LIMIT:
        return None
    return code(Verb[call.verb.upper()], district)


def call_text(action: int) -> str:
    [verb], [district] = decode(np.array([action]))
    return "wait()" if verb == Verb.WAIT else f"{Verb(verb).name.lower()}(district_id={district})"
