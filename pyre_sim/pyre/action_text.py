"""Actions as text: writing the call form, and reading it or JSON back."""

import re

from pyre_sim.calls import WORDS, Call, read_call
from pyre_sim.pyre.actions import DOOR, LOOK, MOVE, WAIT, door_action, door_of
from pyre_sim.pyre.state import DIRECTIONS

CALL_GUIDE = (
    "The actions are move(direction='north'), look(direction='east'), "
    "door(target_id='door_1', door_state='open') or 'close', and wait()."
)

SIGNATURES = dict.fromkeys(("move", "look", "door", "wait"), WORDS)
_DOOR_ID = re.compile(r"door_[1-9][0-9]{0,5}")
_FIELDS = {"direction": ("move", "look"), "target_id": ("door",), "door_state": ("door",)}
"""The verbs that use each. One JSON schema holds them all, so a model may fill in those that its verb does not use."""
_OTHER_NAMES = {"dir", "to", "towards", "target", "door", "door_id", "id", "state", "action", "steps", "duration"}
_FILLER = re.compile(r"to|towards?|the|go|one|steps?|[0-9]+|exit(?:_[0-9]+)*|direction|door|target_id|door_state")
"""Any other word may change the meaning, as "not" and "avoid" do."""


def action_text(action: int) -> str:
    if action < WAIT:
        return f"move(direction='{DIRECTIONS[action - MOVE]}')"
    if action == WAIT:
        return "wait()"
    if action < DOOR:
        return f"look(direction='{DIRECTIONS[action - LOOK]}')"
    index, close = door_of(action)
    return f"door(target_id='door_{index + 1}', door_state='{'close' if close else 'open'}')"


def parse_action(text: str) -> int | None:
    return action_of(read_call(text, SIGNATURES))


def action_of(call: Call | None) -> int | None:
    if call is None or (words := _telling_words(call)) is None:
        return None
    if call.verb == "wait":
        return WAIT if not words or words[0] in ("for", "until") else None
    match call.verb, sorted(set(words), key=lambda word: not _DOOR_ID.fullmatch(word)):
        case "door", [door, "open" | "close" | "closed" as state] if _DOOR_ID.fullmatch(door):
            return door_action(int(door.removeprefix("door_")) - 1, state != "open")
        case "move" | "look", [direction] if direction in DIRECTIONS:
            return (MOVE if call.verb == "move" else LOOK) + DIRECTIONS.index(direction)
    return None


def _telling_words(call: Call) -> list[str] | None:
    """Those of all its arguments, less the filler. None if an argument's name is unknown."""
    words = []
    for name, given in call.arguments.items():
        if isinstance(name, str) and name not in _FIELDS and name not in _OTHER_NAMES:
            return None
        if name not in _FIELDS or call.verb in _FIELDS[name]:
            words += [word for word in given if not _FILLER.fullmatch(word)]
    return words
