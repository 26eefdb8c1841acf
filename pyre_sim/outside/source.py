"""Where environments come from: a class, a function or an object in this process."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

from pyre_sim.errors import UsageError
from pyre_sim.outside.settings import EnvironmentSettings
from pyre_sim.user_code import name_of, source_digest

Maker = Callable[[], Any]
"""Makes an environment for one episode: `reset(seed=)`, `step(text)`, and perhaps `close()`."""


class Refused(Exception):
    """The environment would not take an action, and is as it was."""


class ServerFull(Exception):
    """A server has no free session now."""


class Source(NamedTuple):
    name: str
    prepare: Callable[[EnvironmentSettings], Maker]
    """Checks the settings that concern it."""
    remote: bool = False
    digest: str | None = None
    specimen: Any = None
    """A user's class, or an environment of it."""


def is_environment(given: Any) -> bool:
    return callable(getattr(given, "reset", None)) and callable(getattr(given, "step", None))


def from_factory(factory: Callable[..., Any], made: Any = None) -> Source:
    """A class, or a function that has `made` one environment already."""
    described = factory if made is None else made
    # Of a class, the digest reads the methods, which an instance shows without being initialised.
    digest = source_digest(tuple(_methods(factory)) if isinstance(factory, type) else factory)

    def prepare(settings: EnvironmentSettings) -> Maker:
        return lambda: factory(**deepcopy(settings.kwargs))

    return Source(_name(described), prepare, digest=digest, specimen=described)


def from_object(environment: Any) -> Source:
    """Each episode plays a copy of it, as it is now."""
    name = _name(environment)
    try:
        original = deepcopy(environment)
    except Exception as error:
        raise UsageError(
            f"each episode needs its own {name}, and copy.deepcopy cannot copy this one ({error}): "
            "give its class, or a function that makes one"
        ) from error

    def prepare(settings: EnvironmentSettings) -> Maker:
        if settings.kwargs:
            raise UsageError(f"environment.kwargs are for a constructor, and {name} was given as an object")
        return lambda: deepcopy(original)

    return Source(name, prepare, digest=source_digest(original), specimen=original)


def _methods(kind: type) -> list[Any]:
    return [member for base in kind.__mro__[:-1] for name, member in vars(base).items() if name != "__module__"]


def _name(given: Any) -> str:
    inner = given if isinstance(given, type) else getattr(given, "unwrapped", given)
    name = getattr(inner, "name", None)
    usable = isinstance(name, str) and name.replace("-", "_").isidentifier()
    return (str(name) if usable else name_of(inner)).lower()
