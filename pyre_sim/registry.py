"""Worlds by name: ours, and those that other packages offer through an entry point."""

from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name

from pyre_sim.errors import one_of
from pyre_sim.world import World

ENTRY_POINTS = "pyre_rl.worlds"
DEFAULT_WORLD = "pyre"
_OURS = {
    "pyre": "pyre_sim.pyre.world:PyreWorld",
    "wildfire": "pyre_sim.wildfire.world:WildfireWorld",
    "rescue": "pyre_sim.rescue.world:RescueWorld",
    "flood": "pyre_sim.flood.world:FloodWorld",
    "epidemic": "pyre_sim.epidemic.world:EpidemicWorld",
}
# Stored runs and datasets name their world, so no package may take the place of one of ours.
WORLDS = _OURS | {point.name: point.value for point in entry_points(group=ENTRY_POINTS) if point.name not in _OURS}


def load_world(name: str = DEFAULT_WORLD, scenario: str | Path | None = None) -> World:
    """The world called `name`; with a scenario file, that scenario is its only difficulty."""
    world: World = resolve_name(WORLDS[one_of(name, WORLDS, "world")])()
    return world if scenario is None else world.with_scenario(Path(scenario))
