"""The true state as a bar chart: for each district, its infection and then its hospital's capacity."""

from typing import Any

from pyre_sim.epidemic.actions import INITIALS, Verb
from pyre_sim.epidemic.city import BREACH, CRITICAL, SAFE
from pyre_sim.world import Tile

ROWS = 20
_BACKGROUND = "#121212"
_BLANK = Tile("  ", "#8a8a8a", _BACKGROUND)
_THRESHOLD = Tile("--", "#6c6c6c", _BACKGROUND)
_CONTAINED, _SPREADING = Tile("..", "#005f00", "#00af5f"), Tile("::", "#875f00", "#d7af00")
_CRITICAL = Tile("##", "#ffaf87", "#d73a00")
_HOSPITAL, _COLLAPSED = Tile(" +", "#ffffff", "#005faf"), Tile(" X", "#ffffff", "#870000")
_RESTRICTED = Tile("==", "#000000", "#af87ff")
_MARKS = {Verb.ALLOCATE: Tile(" ^", "#5fd7ff", _BACKGROUND), Verb.TEST: Tile(" ?", "#5fd7ff", _BACKGROUND)}
_THRESHOLD_ROWS = (round(SAFE * ROWS), round(CRITICAL * ROWS))
LEGEND = {
    f"true infection below {SAFE:.0%}": _CONTAINED,
    f"up to {CRITICAL:.0%}": _SPREADING,
    f"above {CRITICAL:.0%}": _CRITICAL,
    f"{SAFE:.0%} and {CRITICAL:.0%}": _THRESHOLD,
    "hospital capacity": _HOSPITAL,
    "collapsed": _COLLAPSED,
    "restricted": _RESTRICTED,
    "aided today": _MARKS[Verb.ALLOCATE],
    "tested today": _MARKS[Verb.TEST],
}


def picture(state: Any) -> list[list[Tile]]:
    gap = [*_bar(0, _BLANK), _BLANK, _BLANK]
    columns = [gap]
    for district in range(state["districts"]):
        infection, capacity = state["infection"][district], state["capacity"][district]
        tile = _CRITICAL if infection > CRITICAL else _CONTAINED if infection < SAFE else _SPREADING
        bar = _bar(infection, tile)
        hospital = _bar(capacity, _HOSPITAL) if capacity > BREACH else _bar(BREACH, _COLLAPSED)
        base = _RESTRICTED if state["restricted"][district] else _BLANK
        acted = district == state["last_target"] and not state["refused"]
        mark = _MARKS.get(state["last_verb"], _BLANK) if acted else _BLANK
        columns += [
            [*bar, base, Tile(f"{INITIALS[district]}{district}", "#ffffff", _BACKGROUND)],
            [*bar, base, mark],
            [*hospital, base, _BLANK],
            gap,
        ]
    return [list(row) for row in zip(*columns, strict=True)]


def _bar(share: float, tile: Tile) -> list[Tile]:
    """From the top down."""
    height = round(share * ROWS)
    return [tile if row <= height else _THRESHOLD if row in _THRESHOLD_ROWS else _BLANK for row in range(ROWS, 0, -1)]
