"""The full first-person text."""

from typing import Any

from pyre_sim.compiled import kernel, shared
from pyre_sim.pyre import actions as a
from pyre_sim.pyre import state as s
from pyre_sim.pyre.action_text import action_text
from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.page import END, Page, end_list, next_item, say, written
from pyre_sim.pyre.percept import (
    BEARINGS,
    HEALTH_LEVELS,
    SOUNDS,
    Glimpse,
    Percept,
    Recall,
    bearing,
    door_state,
    health_level,
    sounding,
)
from pyre_sim.pyre.sense_arrays import MAP, NOWHERE, TRAIL, Recalled, SenseArrays, Sensed
from pyre_sim.pyre.senses import pack, pack_feedback
from pyre_sim.world import Choice, Ending, Memory

CELL_NAMES = ("", "wall", "open door", "closed door", "exit", "obstacle")
"""In the order of the cells' codes. Floor has no name."""
_ZONE_NAMES = tuple(zone.replace("_", " ") for zone in s.ZONES)
_HEALTH_NAMES = tuple(name for _, name in HEALTH_LEVELS)
_ENDINGS: dict[int, str] = {
    Ending.SUCCESS: "I am out of the building.",
    Ending.DEATH: "I collapse.",
    Ending.TIMEOUT: "My time has run out.",
}


@shared
def _look(page: Page, sensed: Sensed) -> None:
    say(page, "I looked ", s.DIRECTIONS[sensed.action - a.LOOK], ": ")
    for index in range(sensed.glimpse_count):
        glimpse = sensed.glimpses[index]
        name = _ZONE_NAMES[glimpse.zone] if glimpse.cell in (s.FLOOR, s.EXIT) else CELL_NAMES[glimpse.cell]
        say(page, "; " if index else "", index + 1, "m ", name)
        if glimpse.smoke and glimpse.cell != s.WALL:
            say(page, ", ", s.SMOKE_LEVELS[glimpse.smoke], " smoke")
        if glimpse.burning and glimpse.cell != s.WALL:
            say(page, ", fire")
    say(page, ".")


@shared
def write_feedback(page: Page, sensed: Sensed) -> None:
    result, direction = sensed.result, s.DIRECTIONS[sensed.action % 4]
    index, close = a.compiled_door_of(sensed.action)
    if result == a.MOVED:
        say(page, "I moved ", direction, ".")
    elif result == a.HIT_WALL:
        say(page, "A wall stopped me moving ", direction, ".")
    elif result == a.HIT_OBSTACLE:
        say(page, "An obstacle stopped me moving ", direction, ".")
    elif result == a.HIT_DOOR:
        say(page, "A closed door stopped me moving ", direction, ".")
    elif result == a.OPENED:
        say(page, "I opened door_", index + 1, ".")
    elif result == a.CLOSED:
        say(page, "I closed door_", index + 1, ".")
    elif result == a.ALREADY_SO:
        say(page, "I found door_", index + 1, " already ", "closed." if close else "open.")
    elif result == a.OUT_OF_REACH:
        say(page, "There is no door_", index + 1, " within my reach.")
    elif result == a.IN_DOORWAY:
        say(page, "I cannot work door_", index + 1, " while I stand in it.")
    elif result == a.WAITED:
        say(page, "I waited.")
    elif result == a.LOOKED:
        _look(page, sensed)


@shared
def _offset(page: Page, dx: int, dy: int) -> None:
    if dx or dy:
        say(page, abs(dx) + abs(dy), "m ")
    say(page, BEARINGS[bearing(dx, dy)])


@shared
def write_door(page: Page, door: Any) -> None:
    say(page, "door_", door.number, " ", door_state(door.closed, door.hot), " ")
    _offset(page, door.dx, door.dy)


@shared
def _exits(page: Page, title: str, exits: Any) -> None:
    start = page.length
    for known in exits:
        next_item(page, start, title, ", ")
        say(page, "exit_", known.x, "_", known.y, " ")
        _offset(page, known.dx, known.dy)
        if known.blocked:
            say(page, " (blocked by fire)")
    end_list(page, start, ".\n")


@shared
def _situation(page: Page, sensed: Sensed) -> None:
    say(page, "I am in the ", _ZONE_NAMES[sensed.zone], ". ")
    if sensed.smoke:
        say(page, "The smoke is ", s.SMOKE_LEVELS[sensed.smoke], ".\n")
    else:
        say(page, "The air is clear.\n")
    # All damage comes in halves.
    whole, half = int(sensed.health), ".5" if sensed.health % 1 else ""
    say(page, "My health is ", _HEALTH_NAMES[health_level(sensed.health)], " (", whole, half, "/100). ")
    if sensed.wind == s.CALM:
        say(page, "There is no wind.\n")
    else:
        say(page, "The wind pushes ", s.WINDS[sensed.wind], ".\n")


@shared
def _surroundings(page: Page, sensed: Sensed) -> None:
    dx, dy = sensed.flames[0], sensed.flames[1]
    if dx == 0 and dy == 0:
        say(page, "I stand in flames.\n")
    elif dx != NOWHERE:
        say(page, "I see flames to the ", BEARINGS[bearing(dx, dy)], ".\n")
    _exits(page, "Exits in sight: ", sensed.exits[: sensed.exit_count])
    start = page.length
    for door in sensed.doors[: sensed.door_count]:
        next_item(page, start, "Doors in sight: ", ", ")
        write_door(page, door)
    end_list(page, start, ".\n")
    start = page.length
    for sound, heard in enumerate(sounding(sensed.alarm, sensed.smoke, sensed.health)):
        if heard:
            next_item(page, start, "I hear: ", ", ")
            say(page, SOUNDS[sound])
    end_list(page, start, ".\n")


@shared
def _trail(page: Page, recalled: Recalled) -> None:
    start = page.length
    for move in recalled.trail:
        if move != a.NO_ACTION:
            next_item(page, start, "My latest moves: ", ", ")
            say(page, s.DIRECTIONS[move])
    end_list(page, start, ".\n")
    start = page.length
    for way, count in enumerate(recalled.walks):
        if count:
            next_item(page, start, "Next to me, I have already walked: ", ", ")
            say(page, s.DIRECTIONS[way], " ", count, "x")
    end_list(page, start, ".\n")


@shared
def _steps(page: Page, title: str, steps: Any) -> None:
    start = page.length
    for way, count in enumerate(steps):
        if count < s.FAR:
            next_item(page, start, title, ", ")
            say(page, count, " going ", s.DIRECTIONS[way])
    end_list(page, start, ".\n")


@shared
def _map(page: Page, recalled: Recalled) -> None:
    _exits(page, "Exits I saw earlier: ", recalled.exits[: recalled.exit_count])
    if recalled.fire[0] != NOWHERE:
        say(page, "I saw fire earlier ")
        _offset(page, recalled.fire[0], recalled.fire[1])
        say(page, ".\n")
    _steps(page, "Steps to an exit I have seen: ", recalled.to_exit)
    _steps(page, "Steps to ground I have not seen: ", recalled.to_unseen)
    _steps(page, "Steps to unseen ground, crossing no fire I saw: ", recalled.round_fire)


@kernel
def _write_all(pages: Any, all_sensed: Any, all_recalled: Any, memory: int) -> None:
    """All but the last line."""
    page = pages[0]
    for row, sensed in enumerate(all_sensed):
        _situation(page, sensed)
        _surroundings(page, sensed)
        if sensed.result != a.STARTED:
            write_feedback(page, sensed)
            say(page, "\n")
        if memory >= TRAIL:
            _trail(page, all_recalled[row])
        if memory >= MAP:
            _map(page, all_recalled[row])
        say(page, END)


@kernel
def _write_one_feedback(pages: Any, sensed: Any) -> None:
    write_feedback(pages[0], sensed[0])
    say(pages[0], END)


@memoised
def feedback(action: int, result: int, glimpses: tuple[Glimpse, ...]) -> str:
    return written(_write_one_feedback, (pack_feedback(action, result, glimpses),))[0]


@memoised
def _offered(choice: Choice, labelled: bool) -> str:
    return (f"{choice.label} = " if labelled else "") + action_text(choice.action)


@memoised
def _offer(choices: tuple[Choice, ...], labelled: bool) -> str:
    return "I can: " + "; ".join([_offered(choice, labelled) for choice in choices])


def narratives(senses: SenseArrays, labelled: bool) -> list[str]:
    texts = written(_write_all, (senses.sensed, senses.recalled), senses.memory)
    return [
        text + (_ENDINGS[ending] if ending else _offer(choices, labelled))
        for text, ending, choices in zip(texts, senses.endings, senses.choices, strict=True)
    ]


def narrative(percept: Percept, recall: Recall | None, memory: Memory, labelled: bool) -> str:
    return narratives(pack(percept, recall, memory), labelled)[0]
