"""The sentences about people, and the call as text."""

from pyre_sim.calls import WORDS, read_call
from pyre_sim.crowd import people as p
from pyre_sim.crowd.sightings import Person
from pyre_sim.numbers import counted, in_words
from pyre_sim.pyre import action_text as pyre_text
from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.state import DIRECTIONS
from pyre_sim.world import Choice, Style

CALL_CHOICE = Choice("call", p.CALL)
CALL_TEXT = "call()"
CALL_GUIDE = f"{pyre_text.CALL_GUIDE} {CALL_TEXT} calms the people near you, or has the calm ones follow you."

_SIGNATURES = pyre_text.SIGNATURES | {"call": WORDS}
_ADDRESSEES = {"people", "civilians", "everyone", "all", "them"}
"""A call reaches all who are near, so it cannot be for one person or one direction."""


def parse_action(text: str) -> int | None:
    call = read_call(text, _SIGNATURES)
    if call is None or call.verb != "call":
        return pyre_text.action_of(call)
    # One JSON schema holds every verb's fields, so a model may fill in those of the others.
    given = [words for name, words in call.arguments.items() if name not in ("direction", "target_id", "door_state")]
    return p.CALL if _ADDRESSEES.issuperset(word for words in given for word in words) else None


def action_text(action: int) -> str:
    return CALL_TEXT if action == p.CALL else pyre_text.action_text(action)


def feedback(action: int, result: int, shoved: bool, led_out: int) -> str:
    """What happened in the last step that Pyre's feedback does not tell."""
    told = []
    if result == p.BLOCKED:
        told.append(f"Someone stopped me moving {DIRECTIONS[action]}.")
    elif result != p.AS_IN_PYRE:
        told.append("I called." if result == p.ANSWERED else "I called, and nobody answered.")
    if shoved:
        told.append("The rival shoved me.")
    if led_out:
        told.append(f"I led {counted(led_out, 'civilian')} out.")
    return " ".join(told)


def _described(person: Person, style: Style) -> str:
    kind = "rival" if person.status == p.RIVAL else f"{p.STATUSES[person.status]} civilian"
    name, place = f"hurt {kind}" if person.hurt else kind, person.offset
    if style == "lean" and place.distance:
        return f"a {name} {counted(place.distance, 'step')} {place.direction}"
    return f"{name} {place}" if style != "lean" else f"a {name} here"


def _followers(followers: list[Person], style: Style) -> str:
    hurt = sum(person.hurt for person in followers)
    if style == "brief":
        return f"Followers {len(followers)}{f', {hurt} hurt' if hurt else ''}."
    return f"I see {counted(len(followers), 'follower')}{f', {in_words(hurt)} hurt' if hurt else ''}."


@memoised
def surroundings(people: tuple[Person, ...], blocked: tuple[bool, ...], can_call: bool, style: Style) -> str:
    told = []
    if others := [_described(person, style) for person in people if person.status != p.FOLLOWING]:
        opening = {"narrative": "People in sight:", "lean": "I see", "brief": "People:"}[style]
        told.append(f"{opening} {', '.join(others)}.")
    if followers := [person for person in people if person.status == p.FOLLOWING]:
        told.append(_followers(followers, style))
    if ways := [name for name, is_blocked in zip(DIRECTIONS, blocked, strict=True) if is_blocked]:
        initials = " ".join(name[0].upper() for name in ways)
        told.append(f"Blocked {initials}." if style == "brief" else f"Someone blocks the way {', '.join(ways)}.")
    # The narrative lists its actions.
    if can_call and style != "narrative":
        told.append("I can call." if style == "lean" else "Can call.")
    return " ".join(told)
