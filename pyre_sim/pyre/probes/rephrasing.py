"""The same facts in other words, or in another order."""

import re
from collections.abc import Mapping

from pyre_sim.pyre.action_text import CALL_GUIDE
from pyre_sim.pyre.choices import LABEL_GUIDE
from pyre_sim.pyre.state import DIRECTIONS
from pyre_sim.pyre.world import PyreWorld

# Directions, numbers, levels, ids, labels and calls stay: they are the facts, and the terms of an answer.
_BRIEF = {
    "Here": "At this spot",
    "health": "condition",
    "flames": "blaze",
    "looked": "peered",
    "clear": "empty",
    "to open": "for opening",
    "to close": "for closing",
    "door": "doorway",
    "Closed door": "Shut doorway",
    "Burning": "Ablaze",
    "Ways": "Passages",
    "Walked": "Trodden",
    "New": "Untried",
    "Explored": "Searched",
    "Unseen within": "Unknown ground at most",
    "Unseen past fire within": "Unknown ground beyond a blaze at most",
    "Fire bars": "A blaze cuts off",
    "Exit": "Way out",
    "Exit within": "Way out at most",
    "Blocked exit": "Unusable way out",
    "No way is open": "Every side is barred",
}
_NARRATIVE = {
    "I am in the": "My location is the",
    "The air is clear": "Nothing clouds the air",
    "The smoke is": "The haze here is",
    "My health is": "My condition is",
    "There is no wind": "The air is still",
    "The wind pushes": "A draught blows toward",
    "I see flames to the": "Something is ablaze toward the",
    "I stand in flames": "The floor under me is ablaze",
    "Exits in sight": "Ways out that are visible",
    "blocked by fire": "too fiery to use",
    "Doors in sight": "Doorways that are visible",
    "I hear": "Audible now",
    "fire alarm": "evacuation bell",
    "smoke detector": "fume sensor",
    "laboured breathing": "my own gasping",
    "My latest moves": "The steps I just took",
    "Next to me, I have already walked": "Adjacent spots that I visited before",
    "Exits I saw earlier": "Ways out that I remember",
    "I saw fire earlier": "I remember a blaze",
    "Steps to an exit I have seen": "Paces to a known way out",
    "Steps to ground I have not seen": "Paces to unknown territory",
    "Steps to unseen ground, crossing no fire I saw": "Paces to unknown territory, avoiding every known blaze",
    "going": "heading",
    "I can": "My options",
    "I am out of the building": "I have escaped",
    "I collapse": "I fall senseless",
    "My time has run out": "It is too late",
}
_LEAN = {
    "I can reach an exit in": "A way out lies at",
    "I can reach unseen ground in": "Unknown territory lies at",
    "I can reach unseen ground, round the fire that I saw, in": "Unknown territory, avoiding the blaze, lies at",
    "I can go": "Passages lead",
    "I am shut in": "Nothing leads anywhere",
    "I see an exit": "There is a way out",
    "I saw an exit": "There was a way out",
    "I came from the": "Behind me lies the",
    "Next to me, I have been": "Of the adjacent spots I visited",
    "I see flames": "Something is ablaze",
    "A door": "A doorway",
    "Door": "Doorway",
    "step": "pace",
    "steps": "paces",
    "times": "occasions",
    "is": "stands",
    "and": "and also",
}
_FEEDBACK = {
    "I moved": "I stepped",
    "A wall stopped me moving": "A partition kept me from stepping",
    "An obstacle stopped me moving": "An obstruction kept me from stepping",
    "A closed door stopped me moving": "A shut doorway kept me from stepping",
    "I opened": "I swung wide",
    "I closed": "I pulled shut",
    "I found": "It turned out that",
    "already": "was by then",
    "There is no": "I have no",
    "within my reach": "at arm's length",
    "I cannot work": "It is impossible to use",
    "while I stand in it": "from inside its frame",
    "I waited": "I stayed put",
    "I looked": "I peered",
}
_THINGS = {
    "wall": "partition",
    "obstacle": "obstruction",
    "closed": "shut",
    "hot": "warm",
    "exit": "way out",
    "fire": "burning",
    "smoke": "haze",
    "main corridor": "central hallway",
    "offices": "workrooms",
    "rooms": "chambers",
    "wing": "annex",
    "hall": "lobby",
}
REWORDINGS = _BRIEF | _NARRATIVE | _LEAN | _FEEDBACK | _THINGS

REWORDED_FIXED_WORDS: Mapping[str, str] = {
    PyreWorld.goal: "Get out of this blazing house.",
    LABEL_GUIDE: "Say which direction to take or unbar, or wait. U V X Y peer N S E W.",
    CALL_GUIDE: CALL_GUIDE.replace("The actions are", "Your options:"),
}
REORDERED_FIXED_WORDS: Mapping[str, str] = {
    LABEL_GUIDE: "Y X V U look W E S N. Wait, or name a way to go or open it.",
    CALL_GUIDE: (
        "The actions are wait(), door(target_id='door_1', door_state='open') or 'close', "
        "look(direction='east'), and move(direction='north')."
    ),
}

_NAMES = {name[0].upper(): name for name in DIRECTIONS}
_DIRECTION = rf"\b(?:{'|'.join([*_NAMES, *DIRECTIONS])})\b"
_DIRECTION_LIST = re.compile(rf"{_DIRECTION}(?: {_DIRECTION})+")
# A word before a bracket is a call. The longest phrase wins.
PHRASE = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(REWORDINGS, key=len, reverse=True)))})\b(?!\()")
_OFFERED = "I can: "
_WAY = rf"(?:[\w-]+ (?:steps? )?going )?(?:{'|'.join(DIRECTIONS)})"
_WAY_LIST = re.compile(rf"\b{_WAY}(?:, {_WAY})+")


def reworded(text: str) -> str:
    return PHRASE.sub(lambda found: REWORDINGS[found[0]], text)


def spelt_out(brief: str) -> str:
    """The brief style gives initials for what counts against a direction, which a model can use without reading."""
    return re.sub(_DIRECTION, lambda found: _NAMES.get(found[0], found[0]), brief)


def reordered(text: str) -> str:
    """Reversed rather than shuffled: every list changes, and equal prompts stay equal."""
    facts, heading, offered = text.partition(_OFFERED)
    if heading:
        return facts + heading + "; ".join(reversed(offered.split("; ")))
    if text.startswith("I can "):
        return _WAY_LIST.sub(lambda found: ", ".join(reversed(found[0].split(", "))), text, count=1)
    return _DIRECTION_LIST.sub(lambda found: " ".join(reversed(found[0].split())), text)
