"""The forest as coloured tiles."""

from math import ceil
from typing import Any

from pyre_sim.wildfire.forest import ASH, BURNING, DAMP, FIREBREAK, FUEL, cropped
from pyre_sim.world import Tile

MOST_COLUMNS, MOST_LINES = 40, 32
_TILES = {
    BURNING: Tile("**", "#ffff5f", "#d73a00"),
    FIREBREAK: Tile("##", "#5f3a00", "#d7af5f"),
    DAMP: Tile(" ~", "#d7ffff", "#005fd7"),
    ASH: Tile(" .", "#8a8a8a", "#262626"),
    FUEL: Tile(" ^", "#5faf5f", "#0f3d1a"),
}
"""A tile that stands for several cells shows the first of these that it holds."""


def picture(state: Any) -> list[list[Tile]]:
    grid = cropped(state)
    height, width = grid.shape
    side = max(ceil(width / MOST_COLUMNS), ceil(height / MOST_LINES))

    def tile(x: int, y: int) -> Tile:
        held = set(grid[y : y + side, x : x + side].flat)
        return next(tile for cell, tile in _TILES.items() if cell in held)

    return [[tile(x, y) for x in range(0, width, side)] for y in range(0, height, side)]
