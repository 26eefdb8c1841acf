"""Actions as text: writing the call form, and reading it or JSON back."""

import re

from pyre_sim.calls import ANY_ARGUMENTS, read_call
from pyre_sim.pyre.actions import DOOR, LOOK, MOVE, WAIT, door_action, door_of
from pyre_sim.pyre.state import DIRECTIONS

CALL_GUIDE = (
    "The actions are move(direction='north'), look(direction='east'), "
    "door(target_id='door_1', door_state='open') or 'close', and wait()."
)

_SIGNATURES = dict.fromkeys(("move", "look", "door", "wait"), ANY_ARGUMENTS)
# Which `name=value` pairs count: unnamed, properly named, or a valid value under a synonym. The rest are ignored.
_DIRECTION = re.compile(r"(\d+|direction)=|(dir|to|towards?|heading|target|value)=(north|south|east|west)$")
_DOOR = re.compile(r"(\d+|target_id|door_state)=|(\w+_)?(id|door|target|state|status|action)=(door_\d+|open|closed?)$")
_REASON = re.compile(r"""((["'])(?:reason(?:ing)?|thought|why|explanation)\2:\s*)\2(?:(?!\2\s*[,:}"']).)*+\2""", re.S)
_UNBRACKETED = re.compile(r'("action":\s*"(?:move|look|door)) ([\w ]+)"')
_ARGUMENTS = re.compile(r"(?<=(?:move|look|door|wait)\()[^()]*+(?=\))")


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
    """A second reading forgives a reason that breaks the JSON, "move north", and move(direction: <north>)."""
    if (action := _read(text)) is not None:
        return action
    text = _UNBRACKETED.sub(r'\1(\2)"', _REASON.sub(r"\1null", text.lower()))
    return _read(_ARGUMENTS.sub(_bare_words, text))


def _bare_words(arguments: re.Match[str]) -> str:
    named = re.sub(r":|==|(?<=direction)[. ](?=\w)", "=", arguments[0])
    return ",".join(re.findall(r"[\w!~?-]+|=", named)).replace(",=,", "=")


def _read(text: str) -> int | None:
    if (call := read_call(text, _SIGNATURES)) is None:
        return None
    counts = (_DOOR if call.verb == "door" else _DIRECTION).match
    words = {word for name, word in call.arguments.items() if isinstance(word, str) and counts(f"{name}={word}")}
    phrase = " ".join(sorted(words, key=lambda word: word.startswith("door_")))
    if call.verb == "door" and (door := re.fullmatch(r"(open|closed?) door_([1-9][0-9]{0,5})", phrase)):
        return door_action(int(door[2]) - 1, door[1] != "open")
    if call.verb in ("move", "look") and phrase in DIRECTIONS:
        return (MOVE if call.verb == "move" else LOOK) + DIRECTIONS.index(phrase)
    return WAIT if call.verb == "wait" else None
