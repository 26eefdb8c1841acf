"""Worlds by name: ours, those of other packages' entry points, those in users' files, and registered objects."""

import re
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

from pyre_sim.errors import UsageError, one_of
from pyre_sim.mix import JOINER, MixedWorld
from pyre_sim.simple_adapter import SimpleAdapter
from pyre_sim.simple_world import SimpleWorld
from pyre_sim.user_code import anchored_target, file_of, load_named
from pyre_sim.world import World

WorldObject = World | SimpleWorld | type[World] | type[SimpleWorld]
WorldT = TypeVar("WorldT", bound=WorldObject)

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
_registered: dict[str, World] = {}


def load_world(name: str | WorldObject = DEFAULT_WORLD, scenario: str | Path | None = None) -> World:
    """A world by name, a mix such as `flood+epidemic`, `file.py:Class`, or a class or object of your own.

    A scenario file becomes its only difficulty.
    """
    if not isinstance(name, str | Path):
        world = _checked(name, f"the world {getattr(name, '__name__', type(name).__name__)}")
    else:
        members = [_made(part) for part in member_names(str(name))]
        if len({member.name for member in members}) < len(members):
            raise UsageError(f"the mix {name!r} names a world twice")
        world = MixedWorld(members) if members[1:] else members[0]
    if scenario is not None:
        world = world.with_scenario(Path(scenario))
    # A name does not bring back a registered object, which another may replace.
    if isinstance(name, str | Path) and (scenario or str(name).strip().lower() not in _registered):
        world.loaded_as = (spelt_one_way(str(name), Path.cwd()), str(Path(scenario).resolve()) if scenario else None)
    return world


def register_world(world: WorldT) -> WorldT:
    """Lets this process use `world` by its name, in place of any that was registered so. It can decorate a class."""
    _register(load_world(world))
    return world


def member_names(name: str) -> list[str]:
    """The worlds in a mix, or the one world. A file's path may hold the sign that joins them."""
    names = [""]
    for part in name.split(JOINER):
        in_a_path = "/" in names[-1] and not file_of(names[-1])
        names[-1:] = [names[-1] + JOINER + part] if in_a_path else [names[-1], part]
    return [name.strip() for name in names[1:]]


def spelt_one_way(name: str, folder: Path | None = None) -> str:
    """Names in lower case. A file keeps its spelling, and becomes absolute if it is in `folder`."""
    return JOINER.join(
        anchored_target(part, folder) if file_of(part) else "".join(part.lower().split()) for part in member_names(name)
    )


def _register(world: World) -> World:
    if world.name in WORLDS:
        raise UsageError(f"the world name {world.name!r} is taken: give yours another `name`")
    if not re.fullmatch(r"[\w-]+", world.name) or world.name != world.name.lower():
        raise UsageError(f"a world's name may hold small letters, digits, _ and -, so {world.name!r} will not do")
    _registered[world.name] = world
    return world


def _made(name: str) -> World:
    if file_of(name):
        world = _checked(load_named(name, "world"), f"the world {name}")
        # Saved episodes name their world, and the viewer then finds this one.
        return world if world.name in WORLDS.keys() - _OURS else _register(world)
    try:
        name = one_of(name, WORLDS | _registered, "world")
    except UsageError as error:
        raise UsageError(
            f"{error} For a world of your own, or a run that was given one in Python, name it as file.py:Class."
        ) from None
    if name in _registered:
        return _registered[name]
    if name in _OURS:
        return resolve_name(_OURS[name])()
    source = f"the world {name!r}, from the entry point {WORLDS[name]},"
    world = _checked(load_named(WORLDS[name], source.rstrip(",")), source)
    if world.name != name:
        raise UsageError(f"{source} calls itself {world.name!r}: the two names must be the same")
    return world


def _checked(given: Any, source: str) -> World:
    """`given` is a world, or what makes one."""
    try:
        world = given() if callable(given) else given
    except Exception as error:
        raise UsageError(f"cannot load {source.rstrip(',')}: {type(error).__name__}: {error}") from error
    if isinstance(world, SimpleWorld):
        return SimpleAdapter(world)
    if not isinstance(world, World):
        raise UsageError(f"{source} is not a subclass of World or SimpleWorld")
    missing = [key for key in World.__annotations__ if not hasattr(world, key)]
    if not (missing or world.rubrics or world.loaded_as or world.name in _OURS):
        missing = ["rubrics"]
    if missing:
        raise UsageError(f"{source} lacks {', '.join(missing)}")
    return world
