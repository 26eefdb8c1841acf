"""Which guide explains a world, which of the page's scenes shows it, and the picture that the generic one paints."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pyre_rl.viewer.worlds.base import Guide
from pyre_sim.world import Tile, World

PYRE, TILES = "pyre", "tiles"
GUIDES = {module.stem for module in Path(__file__).parent.glob("worlds/*.py")} - {"__init__", "base"}
SCENES = {script.parent.name for script in Path(__file__).parent.glob("page/worlds/*/index.js")}


def guide_of(world: World) -> Guide:
    kind: type[Guide] = resolve_name(f"{__package__}.worlds.{world.name}:GUIDE") if world.name in GUIDES else Guide
    return kind(world)


def scene_of(world: World) -> str:
    """A folder under `page/worlds`."""
    return world.name if world.name in SCENES else TILES


def tiles(picture: list[list[Tile]]) -> dict[str, Any]:
    """Each distinct tile once, since a replay sends every frame."""
    palette: dict[Tile, int] = {}
    rows = [[palette.setdefault(tile, len(palette)) for tile in row] for row in picture]
    return {"palette": list(palette), "rows": rows}
