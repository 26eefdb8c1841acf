"""Actions as text: writing the call form, and reading it or JSON back."""

import re

from pyre_sim.pyre.actions import DOOR, LOOK, MOVE, WAIT, door_action, door_of
from pyre_sim.pyre.state import DIRECTIONS

CALL_GUIDE = (
    "The actions are move(direction='north'), look(direction='east'), "
    "door(target_id='door_1', door_state='open') or 'close', and wait()."
)

# Each pattern stops at the next bracket of its kind, so a search is linear in the text.
_CALL = re.compile(r"\b(move|look|door|wait)[ \t]{0,4}\(([^()]*)(\)|\Z)")
_OBJECT = re.compile(r"\{[^{}]*(\}|\Z)")
_VERB_FIELD = re.compile(r"""\baction["']?\s{0,8}:\s{0,8}["']?(move|look|door|wait|\w+(?=["']))\b""")
_PROSE_FIELD = re.compile(r'(?<!action)"\s{0,8}:\s{0,8}"[^"\s]+\s[^"]*"')
_WORD = re.compile(r"\w+")
_DOOR_ID = re.compile(r"door_([1-9][0-9]{0,5})")
_DOOR_STATES = {"open": False, "close": True, "closed": True}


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
    """The last call or JSON object decides. If it is malformed, an earlier one does not stand in for it."""
    text = text.lower()
    # An attempt that the text cuts off has no verb, and yields to any whole one inside it.
    attempts = [
        (call.end(), call[1], call[2]) if call[3] else (call.start() + 1, "", "") for call in _CALL.finditer(text)
    ]
    for found in _OBJECT.finditer(text):
        # {"action": "move(direction='north')"} is a call, and was found as one.
        if (verb := _VERB_FIELD.search(found[0])) and not _CALL.match(found[0], verb.start(1)):
            fields = _PROSE_FIELD.sub(" ", found[0])
            attempts.append((found.end(), verb[1], fields) if found[1] else (found.start() + 1, "", ""))
    if not attempts:
        return None
    _, name, arguments = max(attempts)
    return _action(name, set(_WORD.findall(arguments)))


def _action(verb: str, words: set[str]) -> int | None:
    if verb == "wait":
        return WAIT
    if verb == "door":
        numbers = [int(found[1]) for word in words if (found := _DOOR_ID.fullmatch(word))]
        states = {_DOOR_STATES[word] for word in words if word in _DOOR_STATES}
        return door_action(numbers[0] - 1, states.pop()) if len(numbers) == len(states) == 1 else None
    if verb not in ("move", "look"):
        return None
    directions = [index for index, name in enumerate(DIRECTIONS) if name in words]
    return (MOVE if verb == "move" else LOOK) + directions[0] if len(directions) == 1 else None
