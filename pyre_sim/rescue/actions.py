"""Actions as calls, JSON and labels."""

import re

from pyre_sim.calls import read_call
from pyre_sim.errors import UsageError
from pyre_sim.rescue import state as s

VERBS = (
    "move_forward",
    "rotate_left",
    "rotate_right",
    "collect_key",
    "unlock_cupboard",
    "collect_keycard",
    "unlock_door",
    "talk_to_person",
    "check_door_temperature",
    "open_door",
    "wait",
)
LABEL_OF = ("ahead", "left", "right", "key", "unlock", "card", "unlock", "talk", "check", "open")
"""By action. The agent never faces a cupboard and a door at once, so the two unlockings share a label."""
LABELS = tuple(dict.fromkeys(LABEL_OF))

_SIGNATURES = dict.fromkeys(VERBS, ())
_NUMBERED = re.compile(r'\s*\{\s*"action"\s*:\s*([0-9])\s*\}\s*')


def parse_action(text: str) -> int | None:
    if numbered := _NUMBERED.fullmatch(text):
        return int(numbered[1])
    call = read_call(text, _SIGNATURES)
    return None if call is None else VERBS.index(call.verb)


def check_code(action: int) -> int:
    if not 0 <= action <= s.WAIT:
        raise UsageError(f"a rescue action's code is from 0 to {s.WAIT}, not {action}")
    return action


def action_text(action: int) -> str:
    return f"{VERBS[check_code(action)]}()"
