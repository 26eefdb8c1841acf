"""Which of the page's scenes shows a world, and the picture that the generic one paints."""

from typing import Any

from pyre_sim.world import Tile, World

TILES = "tiles"
OWN_SCENES = ("pyre",)


def scene_of(world: World) -> str:
    """A folder under `page/worlds`."""
    return world.name if world.name in OWN_SCENES else TILES


def tiles(picture: list[list[Tile]]) -> dict[str, Any]:
    """Each distinct tile once, since a replay sends every frame."""
    palette: dict[Tile, int] = {}
    rows = [[palette.setdefault(tile, len(palette)) for tile in row] for row in picture]
    return {"palette": list(palette), "rows": rows}
