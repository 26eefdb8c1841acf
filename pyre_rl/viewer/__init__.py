"""The browser viewer: play, watch a policy, replay saved episodes, and look into runs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from pyre_rl.commands import options
from pyre_sim.world import World

if TYPE_CHECKING:
    from fastapi import APIRouter


def add_viewer_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for the viewer", "The browser can reach only what is named here. Both repeat.")
    group.add_argument("--policy", action="append", default=[], help=f"one to watch: {options.POLICY_HELP}")
    group.add_argument(
        "--replay",
        "--run",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="a run, a file from 'eval --save', a dataset from 'rollout', or a folder of them",
    )
    options.add_model_options(parser)


def viewer_router(world: World, arguments: Namespace) -> "APIRouter":
    """Serves `/` and `/viewer/`. Loads the policies now, and closes them when the app shuts down."""
    # Imported here, since FastAPI comes only with the `serve` extra.
    from pyre_rl.viewer.routes import build_router

    return build_router(world, arguments)
