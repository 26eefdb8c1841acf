"""The limits on an HTTP request's body, held before any route sees it."""

import asyncio

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pyre_rl.server.bodies import read_json
from pyre_rl.server.settings import MAX_BODY_BYTES, ServerSettings
from pyre_sim import UsageError


class TooLarge(UsageError):
    def __init__(self) -> None:
        super().__init__(f"the request is larger than the limit of {MAX_BODY_BYTES // 1024} KiB")


class BodyGuard:
    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._patience = settings.idle_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            async with asyncio.timeout(self._patience):
                body = await _checked_body(Request(scope, receive))
        except ClientDisconnect:
            return
        except TimeoutError:
            late = {"detail": f"the body did not arrive within {self._patience:g} seconds"}
            return await JSONResponse(late, 408, {"Connection": "close"})(scope, receive, send)
        except UsageError as error:
            status = 413 if isinstance(error, TooLarge) else 422
            return await JSONResponse({"detail": str(error)}, status)(scope, receive, send)
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)


async def _checked_body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise TooLarge
    # A chunked body states no length.
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge
    if body.strip():
        read_json(bytes(body))
    return bytes(body)
