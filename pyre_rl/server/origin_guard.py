"""Keeping other sites' pages out: a browser lets any page post to, or open a WebSocket on, a local server."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Receive, Scope, Send

from rollout.environments.remote import LOOPBACK


class OriginGuard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_ours(Headers(scope=scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})
        else:
            await JSONResponse({"detail": "the request's Origin is another site"}, 403)(scope, receive, send)


def _is_ours(headers: Headers) -> bool:
    """Scripts send no origin. A page on the user's own machine, or under the server's name on any port, is let in."""
    if "origin" not in headers:
        return True
    try:
        names = {urlsplit(f"//{headers[key]}").hostname for key in ("host", "x-forwarded-host") if key in headers}
        return urlsplit(headers["origin"]).hostname in {*names, *LOOPBACK} - {None}
    except ValueError:
        return False
