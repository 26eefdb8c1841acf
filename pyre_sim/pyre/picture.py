"""The building as coloured tiles for a terminal."""

import numpy as np

from pyre_sim.pyre import state as s
from pyre_sim.pyre.observation import without_border
from pyre_sim.world import Tile

_CELLS = {
    s.FLOOR: Tile(" .", "#8a8a8a", "#121212"),
    s.WALL: Tile("##", "#4e4e4e", "#444444"),
    s.OPEN_DOOR: Tile(" d", "#d7af5f", "#121212"),
    s.CLOSED_DOOR: Tile(" D", "#000000", "#d7af5f"),
    s.EXIT: Tile(" E", "#000000", "#00d75f"),
    s.OBSTACLE: Tile(" O", "#a8a8a8", "#3a2a20"),
}
_IN_SIGHT = "#1c3a5a"
_SMOKE = Tile(" ~", "#bcbcbc", "#121212")
_EMBER = Tile(" *", "#ffaf00", "#5f0000")
_FLAME = Tile("**", "#ffff5f", "#d73a00")
_AGENT = Tile(" @", "#000000", "#5fd7ff")

_BARE = [_CELLS[cell] for cell in range(len(_CELLS))]
_LIT = [floor._replace(background=_IN_SIGHT) for floor in (_CELLS[s.FLOOR], _SMOKE)]
_TILES = np.fromiter([*_BARE, _SMOKE, *_LIT, _EMBER, _FLAME, _AGENT], object)
_SMOKY, _LIT_FLOOR, _LIT_SMOKE, _KINDLED, _BURNING, _OCCUPIED = range(len(_BARE), len(_TILES))


def picture(state: s.State) -> list[list[Tile]]:
    """In whole arrays, since a report draws every step of a large map."""
    cell, fire, in_sight = state["cell"], state["fire"], state["in_sight"][: state["sight_count"]]
    codes = np.where((cell == s.FLOOR) & (state["smoke"] >= s.SMOKE_THRESHOLDS[0]), _SMOKY, cell)
    lit = in_sight[cell[in_sight] == s.FLOOR]
    codes[lit] = np.where(codes[lit] == _SMOKY, _LIT_SMOKE, _LIT_FLOOR)
    codes[fire > 0] = _KINDLED
    codes[fire >= s.BURNING] = _BURNING
    codes[in_sight[0]] = _OCCUPIED
    return _TILES[without_border(state, codes)].tolist()
