"""Every floor as coloured tiles for a terminal, two abreast, from the top floor down."""

from collections.abc import Sequence

import numpy as np

from pyre_sim.pyre import picture as pyre
from pyre_sim.pyre.observation import coordinates
from pyre_sim.pyre.state import OBSTACLE, State
from pyre_sim.tower.state import CELLS, LIFT, SIDE, STAIR_DOWN, STAIR_UP, Tower
from pyre_sim.world import Tile

_ABREAST = 2
_BLANK = Tile("  ", "#bcbcbc", "#000000")
_OPENINGS = {
    STAIR_DOWN: Tile(" v", "#000000", "#00d75f"),
    STAIR_UP: Tile(" ^", "#000000", "#87afaf"),
    LIFT: Tile(" L", "#000000", "#d787ff"),
}
_BROKEN_LIFT = Tile(" X", "#d787ff", "#3a2a4a")
LEGEND = {
    "stairs down": _OPENINGS[STAIR_DOWN],
    "stairs up": _OPENINGS[STAIR_UP],
    "lift": _OPENINGS[LIFT],
    "broken lift": _BROKEN_LIFT,
}


def _panel(floor: int, state: State, tower: Tower) -> list[list[Tile]]:
    if floor != tower["floor"]:
        # Pyre draws the agent on the first cell in sight, and cell 0 is off the picture.
        state = state.copy()
        state["in_sight"][0], state["sight_count"] = 0, 1
    tiles, kinds = pyre.picture(state), tower["kind"][floor * CELLS : (floor + 1) * CELLS]
    for at in np.flatnonzero(kinds).tolist():
        if state["cell"][at] != OBSTACLE and not state["fire"][at] and at != state["in_sight"][0]:
            [[x, y]] = coordinates(state, at)
            tiles[y][x] = _BROKEN_LIFT if kinds[at] == LIFT and tower["lift_broken"] else _OPENINGS[kinds[at]]
    title = (f"floor {floor}" if floor else "ground floor").ljust(2 * SIDE)
    return [[_BLANK._replace(glyph=title[start : start + 2]) for start in range(0, len(title), 2)], *tiles]


def picture(floors: Sequence[State], tower: Tower) -> list[list[Tile]]:
    panels = [_panel(floor, state, tower) for floor, state in enumerate(floors)][::-1]
    panels += [[[_BLANK] * SIDE] * (SIDE + 1)] * (-len(panels) % _ABREAST)
    return [
        [*left, _BLANK, *right]
        for first in range(0, len(panels), _ABREAST)
        for left, right in zip(*panels[first : first + _ABREAST], strict=True)
    ]
