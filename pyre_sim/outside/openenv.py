"""A session on any OpenEnv server, as an environment with `reset` and `step`. It needs no `openenv` package."""

import ast
import json
import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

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


class Dialect(NamedTuple):
    field: str | None
    """Of an action, for the answer. None where the answers, or the settings, give whole actions."""
    form: str
    reads_state: bool
    """Whether to ask for the state once an episode is done, to learn how it ended."""


def from_openenv(url: str) -> Source:
    def prepare(settings: EnvironmentSettings) -> Maker:
        if settings.kwargs:
            raise UsageError("environment.kwargs are for a constructor: a server takes environment.reset")
        base = url.removesuffix("/ws")
        schemas = _schemas(base, settings.timeout)
        field, form = _action_form(schemas.get("action", {}), settings)
        told = "ending" in schemas.get("state", {}).get("properties", ())
        reads_state = told or str(settings.success_field).startswith("state.")
        return lambda: Session(base, Dialect(field, form, reads_state), settings)

    return Source(f"openenv:{url}", prepare, remote=True)


def _headers() -> dict[str, str]:
    value = os.environ.get(AUTHORIZATION_VARIABLE, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{AUTHORIZATION_VARIABLE} must be one line of ASCII")
    return {"Authorization": value} if value else {}


def _schemas(base: str, timeout: float) -> dict[str, Any]:
    """Those of the action and the state, if the server publishes them."""
    try:
        reply = requests.get(re.sub("(?i)^ws", "http", base) + "/schema", headers=_headers(), timeout=timeout)
    except requests.RequestException as error:
        raise UsageError(f"cannot reach an OpenEnv server at {base}: {type(error).__name__}") from error
    if reply.status_code in (401, 403):
        raise UsageError(f"{base} answers {reply.status_code}: set {AUTHORIZATION_VARIABLE}, as in 'Bearer TOKEN'")
    schemas = {}
    for part in ("action", "state"):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            schema = reply.json()[part]
            if all(isinstance(field, dict) for field in schema["properties"].values()):
                schemas[part] = schema
    return schemas


def _action_form(schema: dict[str, Any], settings: EnvironmentSettings) -> tuple[str | None, str]:
    fields = [name for name in schema.get("properties", ()) if name != "metadata"]
    required = [name for name in schema.get("required", ()) if name in fields]
    listing = f"The fields of its actions are: {', '.join(fields)}" if fields else "It does not publish its fields"
    sent = settings.actions.values() if isinstance(settings.actions, dict) else [""]
    whole = [action for action in sent if isinstance(action, dict)]
    named = [*filter(None, [settings.action_field]), *(name for action in whole for name in action)]
    for name in named:
        if schema and name not in schema["properties"] and schema.get("additionalProperties") is not True:
            raise UsageError(f"environment: the server's actions have no field {name!r}. {listing}")
    likely = required or fields
    field = settings.action_field or (likely[0] if len(likely) == 1 else None)
    takes_verbs = len(fields) > 1 and "enum" in schema["properties"].get(field, ())
    form = settings.action_format or ("call" if takes_verbs else "text")
    if form == "json" or len(whole) == len(sent):
        return field, form
    if field is None:
        raise UsageError(f"set environment.action_field to the field that takes the answer. {listing}")
    if form == "text" and (others := [name for name in required if name != field]):
        raise UsageError(
            f"the server's actions also need {', '.join(others)}: set environment.action_format to json or call, "
            "or give whole actions in environment.actions"
        )
    return field, form


class Session:
    def __init__(self, base: str, dialect: Dialect, settings: EnvironmentSettings) -> None:
        self._dialect = dialect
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
        fields = action if isinstance(action, dict) else self._fields(action)
        observation, reward, done, truncated, info = _as_step(self._ask("step", fields))
        if done and self._dialect.reads_state:
            state = self._ask("state")
            info = {"state": state, **info}
            if state.get("ending") in ("success", "death", "timeout"):
                info, truncated = {"success": state["ending"] == "success", **info}, state["ending"] == "timeout"
        return observation, reward, done, truncated, info

    def close(self) -> None:
        """The server frees the session before it hangs up, so waiting for that makes room for the next."""
        with self._socket, suppress(ConnectionClosed, TimeoutError):
            self._socket.send(json.dumps({"type": "close"}))
            self._socket.recv(CLOSE_SECONDS)

    def _fields(self, answer: Any) -> dict[str, Any]:
        field, form = str(self._dialect.field), self._dialect.form
        if form == "text" or not isinstance(answer, str):
            return {field: answer}
        if form == "call" and answer.strip().isidentifier():
            return {field: answer.strip()}
        with suppress(ValueError, SyntaxError, IndexError, TypeError, RecursionError):
            if form == "json":
                fields = json.loads(answer[answer.index("{") : answer.rindex("}") + 1])
            else:
                call: Any = ast.parse(_CALL.findall(answer)[-1], mode="eval").body
                if not isinstance(call, ast.Call) or call.args:
                    raise ValueError
                fields = {given.arg: ast.literal_eval(given.value) for given in call.keywords}
                fields[field] = ast.unparse(call.func)
            return json.loads(json.dumps(fields, allow_nan=False))
        raise Refused("write one JSON object" if form == "json" else "write one call, like name(key='value')")

    def _ask(self, kind: str, data: dict[str, Any] | None = None) -> dict[str, Any]:
        # A full server says so and hangs up at once. What it said can still be read.
        with suppress(ConnectionClosed):
            self._socket.send(json.dumps({"type": kind} if data is None else {"type": kind, "data": data}))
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
    """OpenEnv has one flag for any ending, so a timeout shows only in a field of the server's own."""
    observation, reward, done = data["observation"], data.get("reward"), data.get("done", False)
    metadata = data.get("metadata") or observation.get("metadata") or {}
    truncated = done is True and True in (metadata.get("truncated"), observation.get("truncated"))
    return observation, 0.0 if reward is None else reward, done, truncated, metadata
