"""`pyre-rl serve`."""

import os
from argparse import ArgumentParser, Namespace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from pyre_rl.commands import options
from pyre_rl.server.extra import load_openenv
from pyre_rl.server.settings import ServerSettings, from_environment, whole_number
from pyre_rl.viewer import add_viewer_options, viewer_router
from pyre_sim import UsageError
from pyre_sim.registry import DEFAULT_WORLD, WORLDS
from pyre_sim.world import SEED_LIMIT

if TYPE_CHECKING:
    from fastapi import FastAPI

DEFAULT_PORT = 8000
LAST_PORT = 65535
USUAL = ServerSettings()


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "PYRE_MAX_STEPS sets the step limit of Pyre's medium, and the WILDFIRE_ variables set up the wildfire. "
        f"Episodes without a seed start from PYRE_SEED (default: {USUAL.first_seed})."
    )
    parser.add_argument(
        "--world", help=f"{', '.join(WORLDS)} or file.py:Class (default: PYRE_WORLD, a given run's, or {DEFAULT_WORLD})"
    )
    parser.add_argument("--scenario", type=Path, metavar="FILE", help="a level of your own, as the only difficulty")
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, which only this machine can reach")
    parser.add_argument("--port", metavar="N", help=f"default: PORT, or {DEFAULT_PORT}; 0 takes a free one")
    parser.add_argument(
        "--max-sessions",
        type=options.positive,
        default=USUAL.max_sessions,
        metavar="N",
        help="WebSocket sessions at once (%(default)s)",
    )
    parser.add_argument(
        "--idle-seconds",
        type=float,
        default=USUAL.idle_seconds,
        metavar="S",
        help="a session expires after this long without a message (%(default)g)",
    )
    add_viewer_options(parser)


def _port(arguments: Namespace) -> int:
    if arguments.port is None:
        return from_environment("PORT", DEFAULT_PORT, 0, LAST_PORT)
    return whole_number(arguments.port, "--port", 0, LAST_PORT)


def _world_name(arguments: Namespace) -> str:
    given = getattr(arguments, "world", None)
    named = (os.environ.get("PYRE_WORLD") or None) if given is None else given
    return options.chosen_world(Namespace(world=named, policies=arguments.policy, policy=None))


def _settings(arguments: Namespace) -> ServerSettings:
    if not 0 < arguments.idle_seconds < inf:
        raise UsageError(f"--idle-seconds must be a number above 0, not {arguments.idle_seconds:g}")
    first_seed = from_environment("PYRE_SEED", USUAL.first_seed, 0, SEED_LIMIT - 1)
    return ServerSettings(first_seed, arguments.max_sessions, arguments.idle_seconds)


def application(arguments: Namespace) -> "FastAPI":
    settings = _settings(arguments)
    load_openenv()
    from pyre_rl.server.app import create_app
    from pyre_rl.server.batches import batch_router
    from pyre_rl.server.dialect import load_dialect

    world = load_dialect(_world_name(arguments)).load_world()
    if scenario := getattr(arguments, "scenario", None):
        world = world.with_scenario(scenario)
    return create_app(world, settings, [viewer_router(world, arguments), batch_router(world, settings.idle_seconds)])


def run(arguments: Namespace) -> None:
    port, app = _port(arguments), application(arguments)
    from pyre_rl.server.listening import serve

    serve(app, arguments.host, port)
