"""Which guide explains a world, which of the page's scenes shows it, and the picture that the generic one paints."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pyre_rl.viewer.worlds.base import Guide
from pyre_sim.registry import is_ours
from pyre_sim.world import Tile, World

TILES = "tiles"
GUIDES = {module.stem for module in Path(__file__).parent.glob("worlds/*.py")}
SCENES = {script.parent.name for script in Path(__file__).parent.glob("page/worlds/*/index.js")}


def guide_of(world: World) -> Guide:
    module = world.name.replace("-", "_")
    if not is_ours(world.name) or module not in GUIDES:
        return Guide(world)
    kind: type[Guide] = resolve_name(f"{__package__}.worlds.{module}:GUIDE")
    return kind(world)


def scene_of(world: World) -> str:
    """A folder under `page/worlds`."""
    return world.name if is_ours(world.name) and world.name in SCENES else TILES


def tiles(picture: list[list[Tile]]) -> dict[str, Any]:
    """Each distinct tile once, since a replay sends every frame."""
    palette: dict[Tile, int] = {}
    rows = [[palette.setdefault(tile, len(palette)) for tile in row] for row in picture]
    return {"palette": list(palette), "rows": rows}
