"""A world whose episodes live in a `pyre-rl serve` process. Each call of the world interface is one message."""

import json
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from threading import Event, Thread
from typing import Any, Self
from urllib.parse import urlsplit
from weakref import finalize

import numpy as np
from numpy.typing import NDArray
from websockets.exceptions import InvalidHandshake, InvalidURI, WebSocketException
from websockets.sync.client import connect

from pyre_sim.errors import RunError, UsageError
from pyre_sim.mix import JOINER
from pyre_sim.world import Actions, Choice, Encoded, Episodes, Facts, Memory, Rows, Style, Tile, View, World, as_actions
from rollout.output.display import say

ROUTE = "/batch"
PROTOCOL = 1
SECONDS_TO_ANSWER = 300
MOST_CODE_BITS = 2048
LARGE_CODES_PER_MESSAGE = 1024
"""That many of the largest codes stay under the server's limit on a message."""
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def packed(array: NDArray[Any]) -> str | list[Any]:
    if array.dtype == object:
        # NumPy would pickle large action codes, and Python's JSON keeps them exact.
        return array.tolist()
    file = BytesIO()
    np.save(file, array, allow_pickle=False)
    return b64encode(file.getvalue()).decode()


def _unpacked(sent: str | list[Any]) -> NDArray[Any]:
    return as_actions(sent) if isinstance(sent, list) else np.load(BytesIO(b64decode(sent)), allow_pickle=False)


class _Line:
    def __init__(self, url: str) -> None:
        self.url = url
        self.dropped: list[int] = []
        """Batches that nothing here refers to any more. The next request tells the server."""
        try:
            parts = urlsplit(url)
            scheme = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}[parts.scheme]
            address = f"{scheme}://{parts.netloc}{parts.path.rstrip('/')}{ROUTE}"
            # Pings would go unanswered while a model holds the interpreter.
            options: dict[str, Any] = {"max_size": None, "compression": None, "ping_interval": None}
            self._socket = connect(address, proxy=None if parts.hostname in LOOPBACK else True, **options).__enter__()
        except (KeyError, ValueError, InvalidURI):
            raise UsageError(f"--server takes a URL such as http://127.0.0.1:8000, not {url!r}") from None
        except (OSError, InvalidHandshake) as error:
            raise UsageError(f"no 'pyre-rl serve' answers at {url}: {error}") from error

    def ask(self, call: str, **arguments: Any) -> Any:
        dropped = self.dropped
        self.dropped = []
        request = {"call": call, "dropped": dropped, **arguments}
        try:
            self._socket.send(json.dumps(request, default=lambda array: array.tolist(), separators=(",", ":")))
            reply = json.loads(self._socket.recv(SECONDS_TO_ANSWER))
        except (OSError, WebSocketException) as error:
            raise RunError(f"lost the server at {self.url}: {str(error) or 'it gave no answer'}") from error
        if "error" in reply:
            raise UsageError(f"the server at {self.url} refused: {reply['error']}")
        return reply["result"]

    def keep_open(self, seconds_apart: float) -> None:
        """A slow policy may take longer over one step than the server waits. The socket closes with this object."""
        forgotten, socket = Event(), self._socket

        def beat() -> None:
            with suppress(OSError, WebSocketException), socket:
                while not forgotten.wait(seconds_apart):
                    socket.send("")

        finalize(self, forgotten.set)
        Thread(target=beat, daemon=True).start()


class RemoteEpisodes(Episodes):
    def __init__(self, line: _Line, made: dict[str, Any], graded: bool = False) -> None:
        self._line = line
        self._batch = made["batch"]
        self._graded = graded
        self._seeds, self._steps, self._endings = map(_unpacked, made["clocks"])

    def __del__(self) -> None:
        self._line.dropped.append(self._batch)

    def _ask(self, call: str, rows: Rows, **arguments: Any) -> Any:
        return self._line.ask(call, batch=self._batch, rows=rows, **arguments)

    @property
    def seeds(self) -> NDArray[np.int64]:
        return self._seeds

    @property
    def steps(self) -> NDArray[np.int32]:
        return self._steps

    @property
    def endings(self) -> NDArray[np.uint8]:
        return self._endings

    def step(self, rows: Rows, actions: Actions) -> Facts:
        actions, most = as_actions(actions), LARGE_CODES_PER_MESSAGE
        if actions.dtype == object and len(rows) == len(actions) > most:
            return np.concatenate(
                [self.step(rows[at : at + most], actions[at : at + most]) for at in range(0, len(rows), most)]
            )
        facts = _unpacked(self._ask("step", rows, actions=actions))
        self._steps[rows] += 1
        self._endings[rows] = facts["ending"]
        return facts

    def fork(self, rows: Rows, futures: NDArray[np.int64] | None = None) -> Self:
        spread = None if futures is None else np.broadcast_to(futures, len(rows))
        return type(self)(self._line, self._ask("fork", rows, futures=spread), self._graded)

    def put(self, rows: Rows, others: Self) -> None:
        self._ask("put", rows, others=others._batch)
        self._seeds[rows], self._steps[rows], self._endings[rows] = others.seeds, others.steps, others.endings

    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        views = self._ask("views", rows, style=style, memory=memory, labelled=labelled)
        return [View(text, tuple(map(Choice._make, choices))) for text, choices in views]

    def encode(self, encoding: str, rows: Rows) -> Encoded:
        return Encoded._make(map(_unpacked, self._ask("encode", rows, name=encoding)))

    def shaping(self, encoding: str, rows: Rows, notes: NDArray[np.int64]) -> NDArray[np.float64]:
        shaping, notes[:] = map(_unpacked, self._ask("shaping", rows, name=encoding, notes=notes))
        return shaping

    def scripted(self, policy: str, rows: Rows) -> Actions:
        return _unpacked(self._ask("scripted", rows, name=policy))

    def grades(self, rows: Rows) -> NDArray[np.float64]:
        # A server from before there were grades would refuse the call.
        return _unpacked(self._ask("grades", rows)) if self._graded else super().grades(rows)

    def observation(self, row: int) -> dict[str, Any]:
        return self._ask("observation", np.array([row]))

    def picture(self, row: int) -> list[list[Tile]]:
        return [list(map(Tile._make, tiles)) for tiles in self._ask("picture", np.array([row]))]


class RemoteWorld(World):
    """The words and labels are those of the same world here; only the episodes are the server's."""

    def __init__(self, local: World, url: str) -> None:
        if JOINER in local.name:
            raise UsageError(f"{local.name!r} is a mix, and a server plays one world: give a mix or --server, not both")
        self._local = local
        self._line = _Line(url)
        for name in World.__annotations__:
            setattr(self, name, getattr(local, name))
        served = self._line.ask("describe")
        wanted = {"protocol": PROTOCOL, "world": local.name, "difficulties": list(local.difficulties)}
        self._line.keep_open(served.pop("idle_seconds") / 4)
        if served != wanted:
            raise UsageError(f"the server at {url} offers {served}, but {wanted} is needed")
        if others := [name for name in local.difficulties if self._start(self, name) != self._start(local, name)]:
            say(
                f"warning: the server plays {', '.join(others)} under other settings, such as its own step limit. "
                "Its results will not compare with local ones, and its episodes may not replay here."
            )

    @staticmethod
    def _start(world: World, difficulty: str) -> str:
        return json.dumps(world.reset([0], difficulty).observation(0))

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> RemoteEpisodes:
        names = difficulty if isinstance(difficulty, str) else list(difficulty)
        return RemoteEpisodes(self._line, self._line.ask("reset", seeds=list(seeds), difficulty=names), self.graded)

    def with_scenario(self, path: Path) -> World:
        raise UsageError("a server plays its own scenarios: give a scenario or --server, not both")

    def parse_action(self, text: str) -> int | None:
        return self._local.parse_action(text)

    def action_text(self, action: int) -> str:
        return self._local.action_text(action)
