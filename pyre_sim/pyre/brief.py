"""The narrative in few tokens, for training on a CPU.

Normal conditions are left out, and the fixed words come first, since a prefix that prompts share is computed once.
Each fact about the ways out of the cell is a heading with the directions that it holds for. Some headings spell
their directions and some give initials, so a small model can tell the facts apart by the tokens alone. Given a
line for each direction, or numbers, it needs many times the decisions to learn what belongs to which.
"""

from typing import Any

from pyre_sim.compiled import kernel, shared
from pyre_sim.pyre import actions as a
from pyre_sim.pyre import state as s
from pyre_sim.pyre.choices import FIRST_SPARE, LABELS, NO_LABEL, OPEN_LABEL
from pyre_sim.pyre.narrative import CELL_NAMES, write_door, write_feedback
from pyre_sim.pyre.page import END, Page, end_list, next_item, say, written
from pyre_sim.pyre.percept import BEARINGS, HEALTH_LEVELS, Percept, Recall, bearing, health_level
from pyre_sim.pyre.sense_arrays import MAP, NOWHERE, ROUTES, TRAIL, Recalled, SenseArrays, Sensed
from pyre_sim.pyre.senses import pack
from pyre_sim.world import Memory

UNSEEN_RINGS = (12, 8, 6)
"""Distances to unseen ground are written as "within 12, 8 or 6 steps". In clear air none is nearer than 6."""
LONGEST_TALLY = 4

Ways = int
"""A set of directions, a bit for each."""

_INITIALS = tuple(name[0].upper() for name in s.DIRECTIONS)
_HEALTH_NAMES = tuple(name.lower() for _, name in HEALTH_LEVELS)
_EVIDENT_RESULTS = (a.STARTED, a.MOVED, a.OPENED, a.CLOSED, a.WAITED, a.LOOKED)
_THINGS = (*CELL_NAMES, "fire", "smoke")
_FIRE, _SMOKE = map(_THINGS.index, ("fire", "smoke"))


@shared
def _look(page: Page, sensed: Sensed) -> None:
    """The first of each kind of thing along the line."""
    say(page, "looked ", s.DIRECTIONS[sensed.action - a.LOOK])
    start, named = page.length, 1 << s.FLOOR
    for index in range(sensed.glimpse_count):
        glimpse = sensed.glimpses[index]
        new = (1 << glimpse.cell | glimpse.burning << _FIRE | (glimpse.smoke > 0) << _SMOKE) & ~named
        named |= new
        for thing in range(len(_THINGS)):
            if new >> thing & 1:
                say(page, " ", _THINGS[thing], " ", index + 1, "m")
    if page.length == start:
        say(page, " clear")


@shared
def _door_choice(page: Page, door: Any) -> None:
    if door.label >= FIRST_SPARE:
        say(page, LABELS[door.label], " to ")
    say(page, "open " if door.closed else "close ", "hot door" if door.hot else "door")


@shared
def _here(page: Page, sensed: Sensed, labelled: bool) -> None:
    start, opening = page.length, "Here: "
    if sensed.smoke:
        say(page, opening, s.SMOKE_LEVELS[sensed.smoke], " smoke")
    if health_level(sensed.health):
        next_item(page, start, opening, ", ")
        say(page, "health ", _HEALTH_NAMES[health_level(sensed.health)])
    if sensed.flames[0] != NOWHERE:
        next_item(page, start, opening, ", ")
        say(page, "flames ", BEARINGS[bearing(sensed.flames[0], sensed.flames[1])])
    for door in sensed.doors[: sensed.door_count]:
        if not labelled and door.label != NO_LABEL:
            next_item(page, start, opening, ", ")
            write_door(page, door)
        # A door under the label of a move is told with the ways.
        elif door.label >= OPEN_LABEL:
            next_item(page, start, opening, ", ")
            _door_choice(page, door)
    if sensed.glimpse_count:
        next_item(page, start, opening, ", ")
        _look(page, sensed)
    end_list(page, start, ". ")


@shared
def _at_most(by_direction: Any, most: int) -> Ways:
    ways = 0
    for way in range(4):
        ways |= (by_direction[way] <= most) << way
    return ways


@shared
def _equal(by_direction: Any, value: int) -> Ways:
    return _at_most(by_direction, value) & ~_at_most(by_direction, value - 1)


@shared
def _reaching(steps: Any) -> Ways:
    return _at_most(steps, s.FAR - 1)


@shared
def _directions(page: Page, ways: Ways, names: tuple[str, ...]) -> None:
    for way in range(4):
        if ways >> way & 1:
            say(page, " ", names[way])


@shared
def _fact(page: Page, heading: str, ways: Ways, names: tuple[str, ...]) -> None:
    if ways:
        say(page, heading)
        _directions(page, ways, names)
        say(page, ". ")


@shared
def _walked(page: Page, ways: Ways, walks: Any) -> None:
    start = page.length
    for way in range(4):
        for _ in range(min(walks[way], LONGEST_TALLY) if ways >> way & 1 else 0):
            next_item(page, start, "Walked ", " ")
            say(page, _INITIALS[way])
    end_list(page, start, ". ")
    _fact(page, "New", ways & _equal(walks, 0), s.DIRECTIONS)


@shared
def _ring(page: Page, start: int, heading: str, distance: int, ways: Ways) -> None:
    if ways:
        next_item(page, start, heading, ", ")
        say(page, distance)
        _directions(page, ways, s.DIRECTIONS)


@shared
def _within(page: Page, heading: str, steps: Any) -> None:
    """Exact distances: each distance, farthest first, with the directions that are within it."""
    start, ways = page.length, _reaching(steps)
    while ways:
        farthest = 0
        for way in range(4):
            if ways >> way & 1:
                farthest = max(farthest, steps[way])
        _ring(page, start, heading, farthest, ways)
        ways = _at_most(steps, farthest - 1)
    end_list(page, start, ". ")


@shared
def _unseen(page: Page, ways: Ways, recalled: Recalled, memory: int) -> None:
    to_unseen, round_fire = recalled.to_unseen, recalled.round_fire
    _fact(page, "Explored", ways & ~_reaching(to_unseen), _INITIALS)
    if memory == MAP:
        start = page.length
        for distance in UNSEEN_RINGS:
            _ring(page, start, "Unseen within ", distance, ways & _at_most(to_unseen, distance))
        end_list(page, start, ". ")
    elif _reaching(round_fire):
        _fact(page, "Fire bars", ways & _reaching(to_unseen) & ~_reaching(round_fire), _INITIALS)
        _within(page, "Unseen within ", round_fire)
    else:
        _within(page, "Unseen past fire within ", to_unseen)


@shared
def _exits(page: Page, exits: Any, blocked_only: bool) -> None:
    """The sides on which each lies, as the crow flies: a wall or a fire may well be in between."""
    for known in exits:
        sides = 0
        for way in range(4):
            sides |= (known.dx * s.DX[way] + known.dy * s.DY[way] > 0) << way
        if sides and (known.blocked or not blocked_only):
            say(page, "Blocked exit " if known.blocked else "Exit ", abs(known.dx) + abs(known.dy))
            _fact(page, "m", sides, _INITIALS if known.blocked else s.DIRECTIONS)


@shared
def _ways(page: Page, sensed: Sensed, recalled: Recalled, memory: int) -> None:
    ways = 0
    for way in range(4):
        ways |= (not s.is_solid(sensed.beside[way])) << way
    _fact(page, "Closed door", _equal(sensed.beside, s.CLOSED_DOOR), _INITIALS)
    _fact(page, "Burning", ways & _equal(sensed.burning_beside, 1), _INITIALS)
    if memory >= TRAIL:
        _walked(page, ways, recalled.walks)
    else:
        _fact(page, "Ways", ways, s.DIRECTIONS)
    # Once a way out is known, unseen ground only costs tokens.
    if memory >= MAP and not _reaching(recalled.to_exit):
        _unseen(page, ways, recalled, memory)
    routed = memory == ROUTES and _reaching(recalled.to_exit) != 0
    if routed:
        _within(page, "Exit within ", recalled.to_exit)
    _exits(page, sensed.exits[: sensed.exit_count], routed)
    if memory >= MAP:
        _exits(page, recalled.exits[: recalled.exit_count], routed)


@kernel
def _write_all(pages: Any, all_sensed: Any, all_recalled: Any, memory: int, labelled: bool) -> None:
    page = pages[0]
    for row, sensed in enumerate(all_sensed):
        _here(page, sensed, labelled)
        if sensed.result not in _EVIDENT_RESULTS:
            write_feedback(page, sensed)
            say(page, " ")
        start = page.length
        _ways(page, sensed, all_recalled[row], memory)
        if page.length == start:
            say(page, "No way is open. ")
        # The last sentence needs no space after it.
        page.length -= 1
        say(page, END)


def briefs(senses: SenseArrays, labelled: bool) -> list[str]:
    return written(_write_all, (senses.sensed, senses.recalled), senses.memory, labelled)


def brief(percept: Percept, recall: Recall | None, memory: Memory, labelled: bool) -> str:
    return briefs(pack(percept, recall, memory), labelled)[0]
