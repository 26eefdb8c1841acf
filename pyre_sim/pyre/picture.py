"""The building as coloured tiles for a terminal."""

from pyre_sim.pyre import state as s
from pyre_sim.pyre.observation import coordinates, grid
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


def picture(state: s.State) -> list[list[Tile]]:
    cell, fire, smoke = (grid(state, name) for name in ("cell", "fire", "smoke"))
    in_sight = coordinates(state, state["in_sight"][: state["sight_count"]])

    def tile(x: int, y: int) -> Tile:
        if [x, y] == in_sight[0]:
            return _AGENT
        if fire[y, x]:
            return _FLAME if fire[y, x] >= s.BURNING else _EMBER
        if cell[y, x] != s.FLOOR:
            return _CELLS[cell[y, x]]
        floor = _SMOKE if smoke[y, x] >= s.SMOKE_THRESHOLDS[0] else _CELLS[s.FLOOR]
        return floor._replace(background=_IN_SIGHT) if [x, y] in in_sight else floor

    return [[tile(x, y) for x in range(state["width"])] for y in range(state["height"])]
