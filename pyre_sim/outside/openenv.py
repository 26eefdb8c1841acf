"""A session on any OpenEnv server, as an environment with `reset` and `step`. It needs no `openenv` package."""

import ast
import json
import os
import re
from contextlib import suppress
from typing import Any

import requests
from tenacity import Retrying, retry_if_exception_type, stop_before_delay, wait_exponential
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from pyre_sim.errors import UsageError
from pyre_sim.outside.names import AUTHORIZATION_VARIABLE
from pyre_sim.outside.settings import EnvironmentSettings
from pyre_sim.outside.source import Maker, Refused, ServerFull, Source

MAX_MESSAGE_BYTES = 64 * 2**20
CLOSE_SECONDS = 2.0
_CALL = re.compile(r"[A-Za-z_]\w{0,99}\([^()]{0,2000}\)")


class ServerError(Exception):
    """What a server said had gone wrong."""


def from_openenv(url: str) -> Source:
    def prepare(settings: EnvironmentSettings) -> Maker:
        if settings.kwargs:
            raise UsageError("environment.kwargs are for a constructor: a server takes environment.reset")
        base = url.removesuffix("/ws")
        field = _action_field(_action_schema(base, settings.timeout), settings)
        return lambda: Session(base, field, settings)

    return Source(f"openenv:{url}", prepare, remote=True)


def _headers() -> dict[str, str]:
    value = os.environ.get(AUTHORIZATION_VARIABLE, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{AUTHORIZATION_VARIABLE} must be one line of ASCII")
    return {"Authorization": value} if value else {}


def _action_schema(base: str, timeout: float) -> dict[str, Any]:
    """Empty if the server publishes none."""
    try:
        reply = requests.get(re.sub("(?i)^ws", "http", base) + "/schema", headers=_headers(), timeout=timeout)
    except requests.RequestException as error:
        raise UsageError(f"cannot reach an OpenEnv server at {base}: {type(error).__name__}") from error
    if reply.status_code in (401, 403):
        raise UsageError(f"{base} answers {reply.status_code}: set {AUTHORIZATION_VARIABLE}, as in 'Bearer TOKEN'")
    with suppress(ValueError, LookupError, TypeError):
        schema = reply.json()["action"]
        if all(isinstance(field, dict) for field in dict(schema["properties"]).values()):
            return schema
    return {}


def _action_field(schema: dict[str, Any], settings: EnvironmentSettings) -> str | None:
    """None where the answers, or the settings, give whole actions."""
    fields = [name for name in schema.get("properties", ()) if name != "metadata"]
    required = [name for name in schema.get("required", ()) if name in fields]
    listing = f"The fields of its actions are: {', '.join(fields)}" if fields else "It does not publish its fields"
    sent = settings.actions.values() if isinstance(settings.actions, dict) else [""]
    whole = [action for action in sent if isinstance(action, dict)]
    named = [*filter(None, [settings.action_field]), *(name for action in whole for name in action)]
    for name in named:
        if schema and name not in schema["properties"] and schema.get("additionalProperties") is not True:
            raise UsageError(f"environment: the server's actions have no field {name!r}. {listing}")
    field = settings.action_field or next(iter(required or fields) if len(required or fields) == 1 else iter(()), None)
    if settings.action_format == "json" or len(whole) == len(sent):
        return field
    if field is None:
        raise UsageError(f"set environment.action_field to the field that takes the answer. {listing}")
    if settings.action_format == "text" and (others := [name for name in required if name != field]):
        raise UsageError(
            f"the server's actions also need {', '.join(others)}: set environment.action_format to json or call, "
            "or give whole actions in environment.actions"
        )
    return field


class Session:
    def __init__(self, base: str, field: str | None, settings: EnvironmentSettings) -> None:
        self._field = field
        self._settings = settings
        # A server that restarts is back in moments. Only connecting is ever tried twice.
        patiently = Retrying(
            retry=retry_if_exception_type(ConnectionError),
            wait=wait_exponential(0.25),
            stop=stop_before_delay(settings.timeout / 4),
            reraise=True,
        )
        self._socket: ClientConnection = patiently(
            connect,
            re.sub("(?i)^http", "ws", base) + "/ws",
            additional_headers=_headers(),
            open_timeout=settings.timeout,
            close_timeout=CLOSE_SECONDS,
            max_size=MAX_MESSAGE_BYTES,
            # A server that is busy with a slow step answers no ping.
            ping_interval=None,
        ).__enter__()

    def reset(self, seed: int, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        observation, _, _, _, info = _as_step(self._ask("reset", {"seed": seed, **keywords}))
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        return _as_step(self._ask("step", action if isinstance(action, dict) else self._fields(action)))

    def close(self) -> None:
        """The server frees the session before it hangs up, so waiting for that makes room for the next."""
        with self._socket, suppress(ConnectionClosed, TimeoutError):
            self._socket.send(json.dumps({"type": "close"}))
            self._socket.recv(CLOSE_SECONDS)

    def _fields(self, answer: Any) -> dict[str, Any]:
        form = self._settings.action_format
        if form == "text" or not isinstance(answer, str):
            return {str(self._field): answer}
        with suppress(ValueError, SyntaxError, IndexError, TypeError, RecursionError):
            if form == "json":
                fields = json.loads(answer[answer.index("{") : answer.rindex("}") + 1])
            else:
                call: Any = ast.parse(_CALL.findall(answer)[-1], mode="eval").body
                if not isinstance(call, ast.Call) or call.args:
                    raise ValueError
                fields = {given.arg: ast.literal_eval(given.value) for given in call.keywords}
                fields[self._field] = ast.unparse(call.func)
            return json.loads(json.dumps(fields, allow_nan=False))
        raise Refused("write one JSON object" if form == "json" else "write one call, like name(key='value')")

    def _ask(self, kind: str, data: dict[str, Any]) -> dict[str, Any]:
        # A full server says so and hangs up at once. What it said can still be read.
        with suppress(ConnectionClosed):
            self._socket.send(json.dumps({"type": kind, "data": data}))
        reply = json.loads(self._socket.recv(self._settings.timeout))
        if not (isinstance(reply, dict) and isinstance(reply.get("data"), dict)):
            raise ServerError(f"{reply!r:.80} is no OpenEnv message")
        if reply.get("type") != "error":
            return reply["data"]
        code, message = reply["data"].get("code"), str(reply["data"].get("message"))
        if code == "CAPACITY_REACHED":
            raise ServerFull(message)
        if message == "Invalid message":
            message = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in reply["data"].get("errors", ()))
        raise (Refused if code == "VALIDATION_ERROR" and kind == "step" else ServerError)(message)


def _as_step(data: dict[str, Any]) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
    """OpenEnv has one flag for any ending, and a reward may be null."""
    reward, metadata = data.get("reward"), data.get("metadata") or data["observation"].get("metadata")
    return data["observation"], 0.0 if reward is None else reward, data.get("done", False), False, metadata or {}
