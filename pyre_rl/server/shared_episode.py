"""Stateful HTTP: one episode, shared by all who use these routes. OpenEnv's own start afresh at each request.

Every handler is a coroutine that does not wait once it has its body, so two requests never interleave.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from openenv.core.env_server import Observation
from openenv.core.env_server.types import StepRequest
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_json

from pyre_rl.server.bodies import describe, read_object
from pyre_rl.server.dialect import Dialect
from pyre_rl.server.environment import OutOfTurn, ResetOptions, WorldEnvironment
from pyre_sim import UsageError
from pyre_sim.world import Episodes

TASK = {"parameters": [{"name": "task", "in": "query", "description": "A difficulty.", "schema": {"type": "string"}}]}


class NestedStep(StepRequest):
    """An argument left beside the nested action is a mistake, which OpenEnv's model would drop."""

    model_config = ConfigDict(extra="forbid")
    metadata: dict[str, Any] | None = None


def shared_episode_router(environment: WorldEnvironment, dialect: Dialect) -> APIRouter:
    router = APIRouter()

    # Bodies are read here, not by FastAPI, since scripts send JSON under any content type.
    @router.post("/reset", openapi_extra=_takes(ResetOptions, required=False) | (TASK if dialect.takes_task else {}))
    async def reset(request: Request) -> Response:
        body = (await request.body()).strip()
        with refusing():
            if request.query_params.keys() & ResetOptions.model_fields:
                raise UsageError("a reset takes its options as a JSON body, not in the URL")
            options = ResetOptions.model_validate(read_object(body) if body not in (b"", b"null") else {})
            if dialect.takes_task:
                options.difficulty = _difficulty(request, options.difficulty)
            return _result(environment.reset(**options.model_dump()))

    @router.post("/step", openapi_extra=_takes(dialect.action_type, required=True))
    async def step(request: Request) -> Response:
        body = await request.body()
        with refusing():
            fields = read_object(body or b"{}")
            if isinstance(fields.get("action"), dict):
                fields = NestedStep.model_validate(fields).action
            return _result(environment.step(dialect.action_type.model_validate(fields)))

    @router.get("/state")
    async def state() -> Response:
        return _json(environment.state)

    def add_page(path: str, view: Callable[[Episodes], dict[str, Any]]) -> None:
        @router.get(path, name=path.strip("/"))
        async def page() -> Response:
            with refusing():
                return _json(view(environment.episodes))

    for path, view in dialect.pages.items():
        add_page(path, view)

    async def grade() -> Response:
        with refusing():
            return _json(environment.grade())

    # The flood's clients post, and the epidemic's get.
    for method in ("GET", "POST") if environment.graded else ():
        router.add_api_route("/grade", grade, methods=[method])
    return router


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise HTTPException(422, describe(error.errors())) from None
    except UsageError as error:
        raise HTTPException(409 if isinstance(error, OutOfTurn) else 422, str(error)) from None


def _difficulty(request: Request, in_body: str | None) -> str | None:
    if unknown := request.query_params.keys() - {"task"}:
        raise UsageError(f"unknown parameter {min(unknown)!r:.80}: the URL of a reset takes only task")
    named = {name.strip().lower() for name in (*request.query_params.getlist("task"), in_body) if name is not None}
    if len(named) > 1:
        raise UsageError("a task is a difficulty, and a reset takes only one")
    return next(iter(named), None)


def _takes(body: type[BaseModel], required: bool) -> dict[str, Any]:
    return {
        "requestBody": {"required": required, "content": {"application/json": {"schema": body.model_json_schema()}}}
    }


def _result(seen: Observation) -> Response:
    return _json({"observation": seen, "reward": seen.reward, "done": seen.done, "metadata": seen.metadata})


def _json(content: Any) -> Response:
    return Response(to_json(content), media_type="application/json")
