"""Worlds by name: ours, and those that other packages offer through an entry point."""

from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name

from pyre_sim.errors import UsageError, one_of
from pyre_sim.mix import JOINER, MixedWorld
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
    """The world called `name`, or a mix such as `flood+epidemic`. A scenario file becomes its only difficulty."""
    names = [one_of(part, WORLDS, "world") for part in str(name).split(JOINER)]
    if len(set(names)) < len(names):
        raise UsageError(f"the mix {name!r} names a world twice")
    world = MixedWorld(list(map(_made, names))) if names[1:] else _made(names[0])
    return world if scenario is None else world.with_scenario(Path(scenario))


def _made(name: str) -> World:
    if name in _OURS:
        return resolve_name(_OURS[name])()
    source = f"the world {name!r}, from the entry point {WORLDS[name]}"
    try:
        world = resolve_name(WORLDS[name])()
    except Exception as error:
        raise UsageError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    if not isinstance(world, World):
        raise UsageError(f"{source}, is not a subclass of World")
    if missing := [key for key in World.__annotations__ if not hasattr(world, key)] + ["rubrics"] * (not world.rubrics):
        raise UsageError(f"{source}, lacks {', '.join(missing)}")
    if world.name != name:
        raise UsageError(f"{source}, calls itself {world.name!r}: the two names must be the same")
    return world
