"""Worlds by name: ours, those of other packages' entry points, those in users' files, and registered objects."""

import re
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from inspect import getfullargspec, isfunction
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, TypeVar

from pyre_sim.errors import UsageError, one_of
from pyre_sim.mix import JOINER, MixedWorld
from pyre_sim.outside.libraries import from_gem, from_gymnasium
from pyre_sim.outside.names import is_outside, split_name
from pyre_sim.outside.source import Source, from_factory, from_object, is_environment
from pyre_sim.outside.world import OutsideWorld
from pyre_sim.simple_adapter import SimpleAdapter
from pyre_sim.simple_world import SimpleWorld
from pyre_sim.user_code import anchored_target, file_of, load_named
from pyre_sim.world import World


class TextEnvironment(Protocol):
    """Gymnasium's `reset(seed=)` and five-value `step`, on text."""

    def reset(self, *, seed: int) -> Any: ...

    def step(self, action: str, /) -> Any: ...


WorldObject = World | SimpleWorld | TextEnvironment | Callable[..., World | SimpleWorld | TextEnvironment]
WorldT = TypeVar("WorldT", bound=WorldObject)

ENTRY_POINTS = "pyre_rl.worlds"
DEFAULT_WORLD = "pyre"
_OURS = {
    "pyre": "pyre_sim.pyre.world:PyreWorld",
    "wildfire": "pyre_sim.wildfire.world:WildfireWorld",
    "rescue": "pyre_sim.rescue.world:RescueWorld",
    "flood": "pyre_sim.flood.world:FloodWorld",
    "epidemic": "pyre_sim.epidemic.world:EpidemicWorld",
    "voices": "pyre_sim.voices.world:VoicesWorld",
    "crowd": "pyre_sim.crowd.world:CrowdWorld",
    "tower": "pyre_sim.tower.world:TowerWorld",
    "rising-water": "pyre_sim.building.hazards.rising_water:RisingWaterWorld",
    "earthquake": "pyre_sim.building.hazards.earthquake:EarthquakeWorld",
    "spill": "pyre_sim.building.hazards.spill:SpillWorld",
    "open-fire": "pyre_sim.building.hazards.open_fire:OpenFireWorld",
}
# Stored runs and datasets name their world, so nothing may take the place of one of these.
# Users' worlds had our other names before we did, so those go to the user.
_RESERVED = ("pyre", "wildfire", "rescue", "flood", "epidemic")
WORLDS = _OURS | {point.name: point.value for point in entry_points(group=ENTRY_POINTS) if point.name not in _RESERVED}
_registered: dict[str, World | Source] = {}


def is_installed(name: str) -> bool:
    """Whether `name` is a world that any process would find: ours, or a package's."""
    return name in WORLDS and name not in _registered


def is_ours(name: str) -> bool:
    return is_installed(name) and WORLDS[name] == _OURS.get(name)


def _from_a_package(name: str) -> bool:
    return name in WORLDS and WORLDS[name] != _OURS.get(name)


def load_world(
    name: str | WorldObject = DEFAULT_WORLD,
    scenario: str | Path | None = None,
    environment: Mapping[str, Any] | None = None,
) -> World:
    """A world by name, a mix such as `flood+epidemic`, `file.py:Class`, `gym:ID`, `gem:ID` or `openenv:URL`; or a
    class or object of your own.

    A scenario file becomes its only difficulty. `environment` holds the settings of a text environment.
    """
    found = _found(name)
    if isinstance(found, Source):
        world: World = OutsideWorld(found, environment or {})
    else:
        world = found.with_environment(environment) if environment else found
    if scenario is not None:
        world = world.with_scenario(Path(scenario))
    # A name does not bring back a registered object, which another may replace.
    if isinstance(name, str | Path) and (scenario or str(name).strip().lower() not in _registered):
        world.loaded_as = (spelt_one_way(str(name), Path.cwd()), str(Path(scenario).resolve()) if scenario else None)
    return world


def register_world(world: WorldT) -> WorldT:
    """Lets this process use `world` by its name, in place of any that was registered so. It can decorate a class."""
    _register(load_world(world) if isinstance(world, str) else _found(world))
    return world


def world_name(name: str | WorldObject) -> str:
    """What the world calls itself. No environment is started."""
    return _found(name).name


def is_text_environment(name: str | WorldObject) -> bool:
    """No environment is started."""
    return isinstance(_found(name), Source | OutsideWorld)


def member_names(name: str) -> list[str]:
    """The worlds in a mix, or the one world. A file's path, an id or a URL may hold the sign that joins them."""
    names = [""]
    for part in name.split(JOINER):
        in_a_path = is_outside(names[-1]) or ("/" in names[-1] and not file_of(names[-1]))
        names[-1:] = [names[-1] + JOINER + part] if in_a_path else [names[-1], part]
    return [name.strip() for name in names[1:]]


def spelt_one_way(name: str, folder: Path | None = None) -> str:
    """Names in lower case. An id, a URL or a file keeps its spelling, and a file in `folder` becomes absolute."""
    return JOINER.join(_spelt(part, folder) for part in member_names(name))


def _spelt(name: str, folder: Path | None) -> str:
    if is_outside(name):
        return ":".join(split_name(name))
    return anchored_target(name, folder) if file_of(name) else "".join(name.lower().split())


def _found(name: str | WorldObject) -> World | Source:
    if not isinstance(name, str | Path):
        return _checked(name, f"the world {getattr(name, '__name__', type(name).__name__)}")
    members = [_made(part) for part in member_names(str(name))]
    if not members[1:]:
        return members[0]
    worlds = [member for member in members if isinstance(member, World)]
    for member in members:
        if isinstance(member, Source):
            raise UsageError(f"the world {member.name!r} cannot fork its episodes, which a mix needs")
    if len({world.name for world in worlds}) < len(worlds):
        raise UsageError(f"the mix {name!r} names a world twice")
    return MixedWorld(worlds)


def _outside(scheme: str, target: str) -> Source:
    if scheme != "openenv":
        return from_gem(target) if scheme == "gem" else from_gymnasium(target)
    # Imported here, so that other worlds load without the network libraries.
    from pyre_sim.outside.openenv import from_openenv

    return from_openenv(target)


def _register(world: World | Source) -> World | Source:
    if world.name in _RESERVED or _from_a_package(world.name):
        raise UsageError(f"the world name {world.name!r} is taken: give yours another `name`")
    if not re.fullmatch(r"[\w-]+", world.name) or world.name != world.name.lower():
        raise UsageError(f"a world's name may hold small letters, digits, _ and -, so {world.name!r} will not do")
    _registered[world.name] = world
    return world


def _made(name: str) -> World | Source:
    if is_outside(name):
        return _outside(*split_name(name))
    if file_of(name):
        world = _checked(load_named(name, "world"), f"the world {name}")
        # Saved episodes name their world, and the viewer then finds this one.
        return world if _from_a_package(world.name) else _register(world)
    try:
        name = one_of(name, WORLDS | _registered, "world")
    except UsageError as error:
        raise UsageError(
            f"{error} For a world of your own, or a run that was given one in Python, name it as file.py:Class."
        ) from None
    if name in _registered:
        return _registered[name]
    if is_ours(name):
        return resolve_name(_OURS[name])()
    source = f"the world {name!r}, from the entry point {WORLDS[name]},"
    world = _checked(load_named(WORLDS[name], source.rstrip(",")), source)
    if world.name != name:
        raise UsageError(f"{source} calls itself {world.name!r}: the two names must be the same")
    return world


def _is_text_environment(given: Any) -> bool:
    kind = given if isinstance(given, type) else type(given)
    return is_environment(given) and not issubclass(kind, World | SimpleWorld)


def _checked(given: Any, source: str) -> World | Source:
    """`given` is a world or a text environment, or what makes one."""
    if _is_text_environment(given):
        return from_factory(given) if isinstance(given, type) else from_object(given)
    # Only a text environment is given arguments, in `environment.kwargs`.
    if isfunction(given) and getfullargspec(given).args[: -len(given.__defaults__ or ()) or None]:
        return from_factory(given)
    try:
        world = given() if callable(given) else given
    except Exception as error:
        raise UsageError(f"cannot load {source.rstrip(',')}: {type(error).__name__}: {error}") from error
    if _is_text_environment(world):
        if hasattr(world, "close"):
            world.close()
        return from_factory(given, world)
    if isinstance(world, SimpleWorld):
        return SimpleAdapter(world)
    if not isinstance(world, World):
        raise UsageError(f"{source} is not a subclass of World or SimpleWorld, and has no reset and step methods")
    missing = [key for key in World.__annotations__ if not hasattr(world, key)]
    if not (missing or world.rubrics or world.loaded_as or world.name in _OURS):
        missing = ["rubrics"]
    if missing:
        raise UsageError(f"{source} lacks {', '.join(missing)}")
    return world
