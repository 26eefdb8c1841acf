"""Which of the page's scenes shows a world, and the picture that the generic one paints."""

from pathlib import Path
from typing import Any

from pyre_sim.world import Tile, World

TILES = "tiles"
SCENES = {script.parent.name for script in Path(__file__).parent.glob("page/worlds/*/index.js")}


def scene_of(world: World) -> str:
    """A folder under `page/worlds`."""
    return world.name if world.name in SCENES else TILES


def tiles(picture: list[list[Tile]]) -> dict[str, Any]:
    """Each distinct tile once, since a replay sends every frame."""
    palette: dict[Tile, int] = {}
    rows = [[palette.setdefault(tile, len(palette)) for tile in row] for row in picture]
    return {"palette": list(palette), "rows": rows}
