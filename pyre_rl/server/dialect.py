"""All that the server knows of a world, beyond the world interface."""

from collections.abc import Callable, Mapping
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

from fastapi import APIRouter
from openenv.core.env_server import Action, Observation, State

from pyre_rl.server import generic
from pyre_sim.errors import UsageError
from pyre_sim.registry import is_text_environment, load_world, member_names, spelt_one_way
from pyre_sim.world import Episodes, World

DIALECTS = {
    "pyre": "pyre_rl.server.pyre.dialect:PYRE",
    "wildfire": "pyre_rl.server.wildfire:WILDFIRE",
    "rescue": "pyre_rl.server.rescue:RESCUE",
    "flood": "pyre_rl.server.flood:FLOOD",
    "epidemic": "pyre_rl.server.epidemic:EPIDEMIC",
}


class Dialect(NamedTuple):
    """How one world is spoken on the wire. The defaults suit any world."""

    load_world: Callable[[], World]
    """The world to serve, with the environment variables that concern it applied."""
    action_type: type[Action] = generic.AnyAction
    observation_type: type[Observation] = generic.AnyObservation
    state_type: type[State] = generic.EpisodeState
    action_code: Callable[[Any], int] | None = None
    """From a valid `action_type`. Without it, the world's parser reads the action's fields."""
    state: Callable[[Any], dict[str, Any]] | None = None
    """The fields of `state_type`, from a batch of one episode. Without it, those of `generic.state`."""
    pages: Mapping[str, Callable[[Episodes], dict[str, Any]]] = {}
    """Further views of the shared episode, by path."""
    router: Callable[[Any], APIRouter] = lambda world: APIRouter()
    """Further routes, which leave the shared episode alone."""
    first_seed: Callable[[int], int] = lambda usual: usual
    """Where the episodes without a seed start."""
    takes_task: bool = True
    """Whether `/reset?task=` names a difficulty."""


def load_dialect(world_name: str) -> Dialect:
    [name, *others] = member_names(spelt_one_way(world_name))
    if others:
        raise UsageError(f"{world_name!r} is a mix, and a server plays one world: choose one with --world")
    if name not in DIALECTS and is_text_environment(name):
        raise UsageError(
            f"serve and its viewer replay episodes, which the text environment {name!r} cannot do. "
            "To look at a run's curves and samples, give it as --replay, with no --policy or --world"
        )
    return resolve_name(DIALECTS[name]) if name in DIALECTS else Dialect(partial(load_world, name))
