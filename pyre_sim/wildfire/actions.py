"""Actions as codes and as text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.calls import read_call
from pyre_sim.errors import UsageError
from pyre_sim.world import Actions

VERBS = ("water", "break", "wait")
WATER, BREAK, WAIT = range(len(VERBS))
IDLE = 0
NOWHERE = 1000
"""Valid coordinates are below this. An action that names no cell has it as both x and y."""

_SIGNATURES = {"water": ("x", "y"), "break": ("x", "y"), "wait": ()}
_LAST_CELL = NOWHERE * NOWHERE
_LAST_CODE = 1 + 2 * _LAST_CELL + BREAK


def code(verb: Any, x: Any, y: Any) -> Any:
    """The action code of `WATER` or `BREAK` at a cell. It takes numbers or arrays."""
    return 1 + 2 * (y * NOWHERE + x) + verb


def decode(actions: Actions) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Verbs, x and y."""
    if ((actions < 0) | (actions > _LAST_CODE)).any():
        raise UsageError(f"a wildfire action code runs from 0 to {_LAST_CODE}")
    cell, verb = np.divmod(actions.astype(np.int64) - 1, 2)
    y, x = np.divmod(cell, NOWHERE)
    aimless = (actions == IDLE) | (cell == _LAST_CELL)
    return np.where(actions == IDLE, WAIT, verb), np.where(aimless, NOWHERE, x), np.where(aimless, NOWHERE, y)


def parse_action(text: str) -> int | None:
    call = read_call(text, _SIGNATURES)
    if call is None or not all(type(value) is int and 0 <= value < NOWHERE for value in call.arguments.values()):
        return None
    verb = VERBS.index(call.verb)
    if verb == WAIT:
        return IDLE
    # The rules penalise an action that lacks a coordinate, so it needs a code.
    return code(verb, **call.arguments) if len(call.arguments) == 2 else code(verb, 0, NOWHERE)


def action_text(action: int) -> str:
    verb, x, y = (int(column[0]) for column in decode(np.array([action], object)))
    return f"{VERBS[verb]}()" if x == NOWHERE else f"{VERBS[verb]}(x={x}, y={y})"
