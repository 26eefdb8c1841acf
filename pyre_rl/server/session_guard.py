"""The limits on WebSocket sessions, and what OpenEnv's own loop leaves undone.

It frees an idle session's place but leaves its socket working, ends a session over a message that is no JSON
object, and tells its client only "Invalid message" of a malformed action.
"""

import asyncio
import json
from contextlib import suppress

from openenv.core.env_server import WSErrorCode, WSErrorResponse
from starlette.status import WS_1000_NORMAL_CLOSURE, WS_1013_TRY_AGAIN_LATER
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pyre_rl.server.bodies import describe, read_object
from pyre_rl.server.body_guard import TooLarge
from pyre_rl.server.settings import MAX_BODY_BYTES, ServerSettings
from pyre_sim import UsageError

OPENENV_PATHS = ("/ws", "/mcp")
"""Other WebSockets count as sessions, but read their own messages and keep their own time."""


class SessionGuard:
    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._settings = settings
        self._open = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            return await self._app(scope, receive, send)
        session = _Session(receive, send, self._settings.idle_seconds, speaks_openenv=scope["path"] in OPENENV_PATHS)
        if self._open >= self._settings.max_sessions:
            return await session.refuse(f"the server is at its limit of {self._settings.max_sessions} sessions")
        self._open += 1
        try:
            if session.speaks_openenv:
                await self._app(scope, session.receive, session.send)
            else:
                await self._app(scope, receive, send)
        finally:
            self._open -= 1


class _Session:
    def __init__(self, receive: Receive, send: Send, idle_seconds: float, speaks_openenv: bool) -> None:
        self._receive = receive
        self._send = send
        self._idle_seconds = idle_seconds
        self.speaks_openenv = speaks_openenv
        self._closed = False

    async def refuse(self, reason: str) -> None:
        # A refused handshake carries no reason that a client shows.
        await self._receive()
        await self.send({"type": "websocket.accept"})
        await self._close(reason, WSErrorCode.CAPACITY_REACHED, WS_1013_TRY_AGAIN_LATER)

    async def receive(self) -> Message:
        while True:
            try:
                async with asyncio.timeout(self._idle_seconds):
                    message = await self._receive()
            except TimeoutError:
                reason = f"the session expired after {self._idle_seconds:g} idle seconds"
                await self._close(reason, WSErrorCode.SESSION_ERROR, WS_1000_NORMAL_CLOSURE)
                return {"type": "websocket.disconnect", "code": WS_1000_NORMAL_CLOSURE}
            self._closed |= message["type"] == "websocket.disconnect"
            try:
                if message["type"] == "websocket.receive":
                    _check(message.get("text"))
                return message
            except UsageError as error:
                await self._complain(str(error), WSErrorCode.INVALID_JSON)

    async def send(self, message: Message) -> None:
        if self._closed:
            return
        if (text := message.get("text") or "").startswith('{"type":"error"'):
            message = {**message, "text": _with_cause(text)}
        # A client that has gone is noticed at the next receive.
        with suppress(OSError):
            await self._send(message)

    async def _complain(self, reason: str, code: WSErrorCode) -> None:
        error = WSErrorResponse(data={"message": reason, "code": code})
        await self.send({"type": "websocket.send", "text": error.model_dump_json()})

    async def _close(self, reason: str, code: WSErrorCode, status: int) -> None:
        if self.speaks_openenv:
            await self._complain(reason, code)
        await self.send({"type": "websocket.close", "code": status, "reason": reason})
        self._closed = True


def _check(text: str | None) -> None:
    if text is None:
        raise UsageError("a message must be JSON text, not binary")
    if len(text.encode()) > MAX_BODY_BYTES:
        raise TooLarge
    read_object(text)


def _with_cause(error_text: str) -> str:
    error = json.loads(error_text)
    if problems := error["data"].get("errors"):
        error["data"]["message"] = describe(problems)
    return json.dumps(error)
