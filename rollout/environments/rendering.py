"""A world's picture in Gymnasium's render modes."""

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from pyre_sim.world import Tile

CELL_PIXELS, MARK_INSET = 12, 4


def _terminal_colour(layer: int, colour: str) -> str:
    return f"\x1b[{layer};2;{';'.join(map(str, ImageColor.getrgb(colour)))}m"


def ansi(picture: list[list[Tile]]) -> str:
    lines = (
        "".join(_terminal_colour(38, tile.colour) + _terminal_colour(48, tile.background) + tile.glyph for tile in row)
        for row in picture
    )
    return "".join(f"{line}\x1b[0m\n" for line in lines)


def rgb_array(picture: list[list[Tile]]) -> NDArray[np.uint8]:
    """A square for each tile, with a mark in the colour of its glyph."""
    image = np.empty((len(picture), CELL_PIXELS, len(picture[0]), CELL_PIXELS, 3), np.uint8)
    for y, row in enumerate(picture):
        for x, tile in enumerate(row):
            image[y, :, x] = ImageColor.getrgb(tile.background)
            image[y, MARK_INSET:-MARK_INSET, x, MARK_INSET:-MARK_INSET] = ImageColor.getrgb(tile.colour)
    return image.reshape(len(picture) * CELL_PIXELS, -1, 3)


RENDERERS = {"ansi": ansi, "rgb_array": rgb_array}
