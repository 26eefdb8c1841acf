"""`/batch`: the world interface over a WebSocket, for `--server`. `rollout/remote.py` is the other end."""

import asyncio
import json
from contextlib import suppress
from itertools import count
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pyre_rl.server.bodies import describe
from pyre_sim.errors import UsageError, one_of
from pyre_sim.world import Episodes, Facts, Memory, Rows, Style, World, as_actions
from rollout.environments.remote import MOST_CODE_BITS, PROTOCOL, ROUTE, packed

MOST_CONNECTIONS = 32
MOST_ROWS = 16_384
"""In one request."""
MOST_EPISODES = 65_536
"""Held for all connections together: about 650 MB, or 3 GB of towers."""
MOST_BATCHES = 256
"""Held for one connection."""
MOST_NUMBERS = 2**24
"""In one encoded reply."""
TRY_AGAIN_LATER = 1013

Numbers = Annotated[list[Annotated[int, Field(ge=-(2**63), lt=2**63)]], Field(max_length=MOST_ROWS)]


class Request(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    call: Literal[
        "describe",
        "reset",
        "step",
        "fork",
        "put",
        "views",
        "encode",
        "shaping",
        "scripted",
        "grades",
        "observation",
        "picture",
    ]
    dropped: Numbers = []
    seeds: Numbers = []
    difficulty: str | list[str] = ""
    batch: int = -1
    rows: Numbers = []
    actions: list[int] = Field(default=[], max_length=MOST_ROWS)
    futures: Numbers | None = None
    others: int = -1
    style: Style = "narrative"
    memory: Memory = "none"
    labelled: bool = False
    name: str = ""
    """Of an encoding or a scripted policy."""
    notes: list[Numbers] = []


class Batches:
    """The episodes of one connection."""

    def __init__(self, world: World, idle_seconds: float, connected: set["Batches"]) -> None:
        self._world = world
        self._idle_seconds = idle_seconds
        self._connected = connected
        self._numbers = count()
        self._held: dict[int, Episodes] = {}

    def __len__(self) -> int:
        return sum(map(len, list(self._held.values())))

    def reply(self, message: str | bytes) -> str:
        try:
            return json.dumps({"result": self._answer(Request.model_validate_json(message))})
        except ValidationError as error:
            return json.dumps({"error": describe(error.errors())})
        except UsageError as error:
            return json.dumps({"error": str(error)})

    def _answer(self, request: Request) -> Any:
        world = self._world
        for batch in request.dropped:
            self._held.pop(batch, None)
        if request.call == "describe":
            offer = {"protocol": PROTOCOL, "world": world.name, "difficulties": world.difficulties}
            return offer | {"idle_seconds": self._idle_seconds}
        if request.call == "reset":
            self._make_room(len(request.seeds))
            if isinstance(request.difficulty, list):
                _check_one_each("difficulty", request.difficulty, request.seeds)
            return self._hold(world.reset(request.seeds, request.difficulty))
        return self._ask_episodes(self._find(request.batch), request)

    def _ask_episodes(self, episodes: Episodes, request: Request) -> Any:
        rows = np.array(request.rows, np.int64)
        if not all(0 <= row < len(episodes) for row in request.rows):
            raise UsageError(f"rows must be positions from 0 to {len(episodes) - 1}")
        match request.call:
            case "step":
                return packed(_step(episodes, rows, request.actions))
            case "fork":
                self._make_room(len(rows))
                if request.futures is None:
                    return self._hold(episodes.fork(rows))
                _check_one_each("futures", request.futures, request.rows)
                return self._hold(episodes.fork(rows, np.array(request.futures, np.int64)))
            case "put":
                episodes.put(rows, self._find(request.others))
                return None
            case "views":
                return episodes.views(rows, request.style, request.memory, request.labelled)
            case "scripted":
                return packed(episodes.scripted(one_of(request.name, self._world.scripted_policies, "policy"), rows))
            case "grades":
                return packed(episodes.grades(rows))
            case "encode" | "shaping":
                return self._encoded(episodes, request)
        if len(rows) != 1:
            raise UsageError(f"{request.call} takes one row")
        return (episodes.picture if request.call == "picture" else episodes.observation)(request.rows[0])

    def _encoded(self, episodes: Episodes, request: Request) -> list[Any]:
        rows, encoding = np.array(request.rows, np.int64), self._world.encoding(request.name)
        if request.call == "encode":
            if len(rows) * encoding.size > MOST_NUMBERS:
                raise UsageError(f"at most {MOST_NUMBERS // encoding.size} episodes fit one {encoding.name} reply")
            seen = episodes.encode(encoding.name, rows)
            return [packed(seen.observations), packed(seen.actions), packed(seen.masks)]
        _check_one_each("notes", request.notes, request.rows)
        if any(len(notes) != encoding.notes for notes in request.notes):
            raise UsageError(f"the encoding {encoding.name!r} keeps {encoding.notes} notes a row")
        kept = np.array(request.notes, np.int64).reshape(len(rows), encoding.notes)
        return [packed(episodes.shaping(encoding.name, rows, kept)), packed(kept)]

    def _find(self, batch: int) -> Episodes:
        if batch not in self._held:
            raise UsageError(f"this connection holds no batch {batch}")
        return self._held[batch]

    def _make_room(self, episodes: int) -> None:
        if len(self._held) >= MOST_BATCHES or episodes + sum(map(len, list(self._connected))) > MOST_EPISODES:
            raise UsageError(f"the server may hold {MOST_EPISODES:,} episodes, and a connection {MOST_BATCHES} batches")

    def _hold(self, episodes: Episodes) -> dict[str, Any]:
        batch = next(self._numbers)
        self._held[batch] = episodes
        return {"batch": batch, "clocks": [packed(episodes.seeds), packed(episodes.steps), packed(episodes.endings)]}


def _step(episodes: Episodes, rows: Rows, codes: list[int]) -> Facts:
    if any(code.bit_length() > MOST_CODE_BITS for code in codes):
        raise UsageError(f"an action code may have at most {MOST_CODE_BITS} bits")
    try:
        return episodes.step(rows, as_actions(codes))
    except OverflowError:
        largest = codes.index(max(codes, key=abs))
        raise UsageError(f"actions.{largest}: this action code is too large for this world") from None


def _check_one_each(name: str, values: list[Any], episodes: list[int]) -> None:
    if len(values) != len(episodes):
        raise UsageError(f"{name} needs one entry for each of the {len(episodes)} episodes, not {len(values)}")


def batch_router(world: World, idle_seconds: float) -> APIRouter:
    router = APIRouter()
    connected: set[Batches] = set()

    @router.websocket(ROUTE)
    async def serve_batches(socket: WebSocket) -> None:
        await socket.accept()
        if len(connected) >= MOST_CONNECTIONS:
            return await socket.close(TRY_AGAIN_LATER, f"the server has its limit of {MOST_CONNECTIONS} connections")
        connected.add(batches := Batches(world, idle_seconds, connected))
        try:
            with suppress(WebSocketDisconnect):
                while (sent := await asyncio.wait_for(socket.receive(), idle_seconds))["type"] == "websocket.receive":
                    # An empty message only says that the client is still there.
                    if message := sent.get("text") or sent.get("bytes"):
                        await socket.send_text(await run_in_threadpool(batches.reply, message))
        except TimeoutError:
            await socket.close(reason=f"idle for {idle_seconds:g} seconds")
        finally:
            connected.remove(batches)

    return router
