"""Worlds by name."""

from pathlib import Path
from pkgutil import resolve_name

from pyre_sim.errors import one_of
from pyre_sim.world import World

WORLDS = {"pyre": "pyre_sim.pyre.world:PyreWorld"}
DEFAULT_WORLD = "pyre"


def load_world(name: str = DEFAULT_WORLD, scenario: str | Path | None = None) -> World:
    """The world called `name`; with a scenario file, that scenario is its only difficulty."""
    world: World = resolve_name(WORLDS[one_of(name, WORLDS, "world")])()
    return world if scenario is None else world.with_scenario(Path(scenario))
