"""The application: OpenEnv's routes, the shared episode and further routers, behind the guards."""

from collections.abc import Iterable
from functools import partial

from fastapi import APIRouter, FastAPI, Response
from openenv.core.env_server import ConcurrencyConfig, HTTPEnvServer, ServerMode

from pyre_rl.server.body_guard import BodyGuard
from pyre_rl.server.dialect import load_dialect
from pyre_rl.server.environment import WorldEnvironment, default_seeds
from pyre_rl.server.generic import ROW
from pyre_rl.server.origin_guard import OriginGuard
from pyre_rl.server.session_guard import SessionGuard
from pyre_rl.server.settings import ServerSettings
from pyre_rl.server.shared_episode import shared_episode_router
from pyre_sim.world import World, as_actions

OPENENV_API_VERSION = "1.0.0"
"""`openenv validate` reads the standard's version from the application's."""


def create_app(world: World, settings: ServerSettings, routers: Iterable[APIRouter] = ()) -> FastAPI:
    _compile_kernels(world)
    dialect = load_dialect(world.name)
    new_environment = partial(WorldEnvironment, world, dialect, default_seeds(dialect.first_seed(settings.first_seed)))
    app = FastAPI(
        title=f"pyre-rl: {world.name}",
        version=OPENENV_API_VERSION,
        # These two pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    # Before OpenEnv's routes, some of which match any first segment.
    for router in (shared_episode_router(new_environment(), dialect), dialect.router(world), *routers):
        app.include_router(router)
    # Uptime monitors ask with HEAD, which OpenEnv's route does not take.
    app.add_api_route("/health", lambda: Response(), methods=["HEAD"], include_in_schema=False)
    openenv = HTTPEnvServer(
        new_environment,
        dialect.action_type,
        dialect.observation_type,
        state_cls=dialect.state_type,
        env_name=world.name,
        # These also hold for the sessions that `POST /mcp` makes, which have no socket.
        concurrency_config=ConcurrencyConfig(
            max_concurrent_envs=settings.max_sessions, session_timeout=settings.idle_seconds
        ),
    )
    # This mode differs only in leaving out the stateless /reset, /step and /state.
    openenv.register_routes(app, ServerMode.PRODUCTION)
    app.add_middleware(BodyGuard, settings=settings)
    app.add_middleware(SessionGuard, settings=settings)
    app.add_middleware(OriginGuard)
    return app


def _compile_kernels(world: World) -> None:
    """Else a first request would stall every session for as long as Numba takes."""
    episodes = world.reset([0], world.difficulties[0])
    episodes.step(ROW, as_actions([world.idle_action]))
    episodes.observation(0)
