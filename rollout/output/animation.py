"""An episode as an animated GIF: the true map beside the narrative."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from pyre_sim.world import Episodes, Tile

CELL, MARGIN, TEXT_WIDTH, LEAST_HEIGHT = 16, 12, 380, 300
CHARACTERS_PER_LINE = 58
FRAME_MS, LAST_FRAME_MS = 250, 2000


class Frame(NamedTuple):
    picture: list[list[Tile]]
    heading: str
    narrative: str


def frame(episodes: Episodes, row: int, heading: str) -> Frame:
    return Frame(episodes.picture(row), heading, episodes.observation(row)["narrative"])


def _image(shown: Frame) -> Image.Image:
    map_width, map_height = CELL * len(shown.picture[0]), CELL * len(shown.picture)
    image = Image.new(
        "RGB", (map_width + TEXT_WIDTH + 3 * MARGIN, max(map_height, LEAST_HEIGHT) + 2 * MARGIN), "#0c0c0c"
    )
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(13)
    for y, tiles in enumerate(shown.picture):
        for x, tile in enumerate(tiles):
            left, top = MARGIN + x * CELL, MARGIN + y * CELL
            draw.rectangle((left, top, left + CELL - 1, top + CELL - 1), tile.background)
            draw.text((left + CELL / 2, top + CELL / 2), tile.glyph[-1], tile.colour, font, anchor="mm")
    text = "\n".join(fill(line, CHARACTERS_PER_LINE) for line in shown.narrative.split("\n"))
    draw.text((map_width + 2 * MARGIN, MARGIN), shown.heading, "#ffd75f", font)
    draw.text((map_width + 2 * MARGIN, MARGIN + 2 * CELL), text, "#d0d0d0", font)
    return image


def write_gif(frames: Sequence[Frame], path: Path) -> None:
    durations = [FRAME_MS] * (len(frames) - 1) + [LAST_FRAME_MS]
    _image(frames[0]).save(
        path, "GIF", save_all=True, append_images=map(_image, frames[1:]), duration=durations, loop=0
    )
