"""The viewer's HTTP routes."""

from argparse import Namespace
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError

from pyre_rl.server.bodies import describe
from pyre_rl.viewer.live import History, Json, played, restored
from pyre_rl.viewer.named_paths import Missing
from pyre_rl.viewer.replay_index import ReplayIndex
from pyre_rl.viewer.responses import HEADERS, json_response
from pyre_rl.viewer.runs.index import RunIndex
from pyre_rl.viewer.saved_routes import add_runs, add_saved
from pyre_rl.viewer.scenes import scene_of
from pyre_rl.viewer.watched import Watched
from pyre_sim.errors import RunError, UsageError
from pyre_sim.world import World

PAGE = Path(__file__).parent / "page"
# Not from `mimetypes`, which on some systems gives scripts a type that browsers refuse.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class _Route(APIRoute):
    """Answers our own errors with their message, whichever app the router is in."""

    setup_digest: str
    """Goes with every answer, so that an open page notices a restart in another world."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except UsageError as error:
                response = json_response({"detail": str(error)}, 404 if isinstance(error, Missing) else 422)
            except RunError as error:
                response = json_response({"detail": str(error)}, 502)
            response.headers["X-Viewer-Setup"] = self.setup_digest
            return response

        return answer


async def _history(request: Request) -> History:
    """The server's guards have already held the body to their limits."""
    try:
        return History.model_validate_json(await request.body())
    except ValidationError as error:
        raise UsageError(describe(error.errors())) from None


def _add_page(router: APIRouter) -> None:
    files = {path.relative_to(PAGE).as_posix(): path for path in PAGE.rglob("*") if path.suffix in MEDIA_TYPES}

    @router.get("/viewer/{name:path}")
    def page_file(name: str) -> Response:
        if name not in files:
            raise Missing("the viewer has no such file")
        return Response(files[name].read_bytes(), headers=HEADERS, media_type=MEDIA_TYPES[files[name].suffix])

    @router.api_route("/", methods=["GET", "HEAD"])
    def page() -> Response:
        return page_file("index.html")


def _setup(world: World, policies: list[Watched]) -> Json:
    """What the page reads once, when it opens."""
    return {
        "world": world.name,
        "difficulties": world.difficulties,
        "difficulty": world.usual_difficulty,
        "scene": scene_of(world),
        "call_guide": world.call_guide,
        "call_example": world.call_example,
        "idle_action": world.action_text(world.idle_action),
        "policies": [policy.listing for policy in policies],
    }


def _add_live(router: APIRouter, world: World, policies: list[Watched]) -> None:
    @router.get("/viewer/api/setup")
    def setup() -> Response:
        return json_response(_setup(world, policies))

    @router.post("/viewer/api/play")
    def play(history: Annotated[History, Depends(_history)]) -> Response:
        return json_response(played(world, history))

    @router.post("/viewer/api/restore")
    def restore(history: Annotated[History, Depends(_history)]) -> Response:
        return json_response(restored(world, history))

    @router.post("/viewer/api/policies/{number}")
    async def decide(number: int, history: Annotated[History, Depends(_history)]) -> Response:
        if not 0 <= number < len(policies):
            raise Missing(f"there is no policy {number}: the server was started with {len(policies)}")
        return json_response(await policies[number].decide(history))


def build_router(world: World, arguments: Namespace) -> APIRouter:
    index = ReplayIndex(arguments.replay)
    with ExitStack() as loading:
        names = dict.fromkeys(arguments.policy)
        policies = [loading.enter_context(closing(Watched(world, name, arguments))) for name in names]
        loaded = loading.pop_all()

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        with loaded:
            yield

    class Route(_Route):
        setup_digest = sha256(json_response(_setup(world, policies)).body).hexdigest()[:16]

    router = APIRouter(route_class=Route, lifespan=lifespan, include_in_schema=False)
    _add_live(router, world, policies)
    add_saved(router, index)
    add_runs(router, RunIndex(arguments.replay, arguments.policy))
    _add_page(router)
    return router
