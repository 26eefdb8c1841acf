"""Actions as text: writing the call form, and reading it or JSON back."""

import re

from pyre_sim.calls import WORDS, Call, read_call
from pyre_sim.pyre.actions import DOOR, LOOK, MOVE, WAIT, door_action, door_of
from pyre_sim.pyre.state import DIRECTIONS

CALL_GUIDE = (
    "The actions are move(direction='north'), look(direction='east'), "
    "door(target_id='door_1', door_state='open') or 'close', and wait()."
)

_SIGNATURES = dict.fromkeys(("move", "look", "door", "wait"), WORDS)
_DIRECTION = re.compile("|".join(DIRECTIONS))
_DOOR_ID = re.compile(r"door_[1-9][0-9]{0,5}")
_DOOR_STATE = re.compile("open|closed?")
_NEGATIONS = {"not", "no", "never", "t", "dont", "avoid", "away", "from", "except"}
"""The last letter of "don't" is a word of its own."""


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
    if (call := read_call(text, _SIGNATURES)) is None:
        return None
    if call.verb == "door":
        door, state = _argument(call, "target_id", _DOOR_ID), _argument(call, "door_state", _DOOR_STATE)
        return door_action(int(door.removeprefix("door_")) - 1, state != "open") if door and state else None
    if call.verb == "wait":
        return WAIT
    direction = _argument(call, "direction", _DIRECTION)
    return (MOVE if call.verb == "move" else LOOK) + DIRECTIONS.index(direction) if direction else None


def _argument(call: Call, parameter: str, valid: re.Pattern[str]) -> str | None:
    """The one valid word that is given by position or under `parameter`. Failing both, a lone word under any name."""

    def named_in(words: list[str]) -> list[str]:
        return [word for word in words if valid.fullmatch(word)]

    given = [words for name, words in call.arguments.items() if isinstance(name, int) and named_in(words)]
    if parameter in call.arguments:
        given = [call.arguments[parameter], *(words for words in given if len(words) == 1)]
    elif not given:
        others = (words for name, words in call.arguments.items() if name not in _NEGATIONS)
        given = [words for words in others if len(words) == 1 and named_in(words)]
    words = [word for argument in given for word in argument]
    found = set(named_in(words))
    return found.pop() if len(found) == 1 and _NEGATIONS.isdisjoint(words) else None
