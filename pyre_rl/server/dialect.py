"""All that the server knows of a world, beyond the world interface."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from openenv.core.env_server import Action, Observation, State

from pyre_sim.errors import one_of
from pyre_sim.world import Episodes, World

DIALECTS = {"pyre": "pyre_rl.server.pyre.dialect:PYRE"}


class Dialect(NamedTuple):
    """How one world is spoken on the wire."""

    load_world: Callable[[], World]
    """The world to serve, with the environment variables that concern it applied."""
    action_type: type[Action]
    observation_type: type[Observation]
    state_type: type[State]
    action_code: Callable[[Any], int]
    """From a valid `action_type`."""
    state: Callable[[Any], dict[str, Any]]
    """The fields of `state_type`, from a batch of one episode."""
    pages: Mapping[str, Callable[[Episodes], dict[str, Any]]] = {}
    """Further views of the shared episode, by path."""


def load_dialect(world_name: str) -> Dialect:
    dialect: Dialect = resolve_name(DIALECTS[one_of(world_name, DIALECTS, "world to serve")])
    return dialect
