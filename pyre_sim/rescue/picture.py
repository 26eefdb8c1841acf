"""The building as coloured tiles."""

import numpy as np

from pyre_sim.rescue import state as s
from pyre_sim.world import Tile

_FLOOR, _IN_SIGHT = "#121212", "#1c3a5a"
_TILES = {
    s.EMPTY: Tile(" .", "#8a8a8a", _FLOOR),
    s.WALL: Tile("##", "#4e4e4e", "#444444"),
    s.LOCKED_DOOR: Tile(" L", "#ffffff", "#af5f00"),
    s.CLOSED_DOOR: Tile(" D", "#000000", "#d7af5f"),
    s.OPEN_DOOR: Tile(" d", "#d7af5f", _FLOOR),
    s.LOCKED_CUPBOARD: Tile(" X", "#ffffff", "#5f3787"),
    s.FULL_CUPBOARD: Tile(" C", "#000000", "#af87ff"),
    s.BARE_CUPBOARD: Tile(" c", "#a8a8a8", "#3a2a4a"),
    s.KEY: Tile(" k", "#ffd700", _FLOOR),
    s.PERSON: Tile(" P", "#000000", "#ff87d7"),
    s.EXIT: Tile(" E", "#000000", "#00d75f"),
    s.FIRE: Tile("**", "#ffff5f", "#d73a00"),
}
_OUTSIDE = Tile("  ", "#000000", "#000000")
_AGENT = [Tile(f"@{arrow}", "#000000", "#5fd7ff") for arrow in "^>v<"]


def picture(state: s.State) -> list[list[Tile]]:
    tiles = state["tile"]
    # Doors and exits lie in the lines of wall between rooms, so only floor marks where the building stands.
    rooms = [cell for cell in np.flatnonzero(tiles != s.WALL).tolist() if all(at % s.PITCH for at in s.position(cell))]
    built = {cell + dy * s.SIDE + dx for cell in rooms for dy in (-1, 0, 1) for dx in (-1, 0, 1)}
    in_sight = set((state["cell"] + s.WINDOW)[state["in_sight"] > 0].tolist())

    def tile(cell: int) -> Tile:
        if cell == state["cell"]:
            return _AGENT[state["heading"]]
        drawn = _TILES[tiles[cell]] if cell in built else _OUTSIDE
        return drawn._replace(background=_IN_SIGHT) if cell in in_sight and drawn.background == _FLOOR else drawn

    xs, ys = zip(*map(s.position, built), strict=True)
    return [[tile(s.cell_at(x, y)) for x in range(min(xs), max(xs) + 1)] for y in range(min(ys), max(ys) + 1)]
