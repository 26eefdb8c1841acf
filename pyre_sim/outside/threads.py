"""A thread for each open environment, and the global random generators that some of them share."""

import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, NamedTuple

import numpy as np

from pyre_sim.outside.game import Game, short_seed

CLOSE_SECONDS = 5.0
_GLOBAL_GENERATORS = Lock()


class Hung(Exception):
    pass


class _Luck(NamedTuple):
    """The states of Python's global generator, and of NumPy's."""

    python: Any
    numpy: Any

    @staticmethod
    def now() -> "_Luck":
        return _Luck(random.getstate(), np.random.get_state())

    def install(self) -> None:
        random.setstate(self.python)
        np.random.set_state(self.numpy)

    def same(self, other: "_Luck") -> bool:
        return self.python == other.python and all(map(np.array_equal, self.numpy, other.numpy))


@contextmanager
def generators_kept() -> Iterator[None]:
    ours = _Luck.now()
    try:
        yield
    finally:
        ours.install()


class Worker:
    """An environment stays on one thread, as some need. It is a daemon, unlike a pool's, so a hang delays no exit."""

    def __init__(self, game: Game, seed: int) -> None:
        self.game = game
        self.seed = seed
        self.luck: _Luck | None = None
        self.hung = False
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        Thread(target=self._work, name="environment", daemon=True).start()

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put((call, future))
        return future

    def close(self) -> Future[Any]:
        """One that has hung is closed if its call ever returns."""
        future = self.submit(self.game.close)
        self._jobs.put(None)
        return future

    def _work(self) -> None:
        while job := self._jobs.get():
            call, future = job
            try:
                future.set_result(call())
            except BaseException as error:  # `sys.exit` in an environment is one more failure.
                future.set_result(error)


Job = tuple[Worker, Callable[[], Any]]


def close_all(workers: Sequence[Worker], timeout: float) -> None:
    closing = [(worker.close(), worker.hung) for worker in workers]
    wait([future for future, hung in closing if not hung], min(timeout, CLOSE_SECONDS))


class Caller:
    """Makes calls concurrently, unless calls of their kind have been seen to use the global generators.

    Those take turns, each with its episode's own state installed. Ours is put back in either case.
    """

    def __init__(self, timeout: float, remote: bool) -> None:
        self._timeout = timeout
        self._remote = remote
        self._drawing: set[str] = set()

    def __call__(self, kind: str, jobs: Sequence[Job]) -> list[Any]:
        """What each call returned, or the exception that it raised."""
        if self._remote or not jobs:
            return self._together(jobs)
        with _GLOBAL_GENERATORS:
            ours = _Luck.now()
            try:
                return self._in_turn(jobs) if kind in self._drawing else self._together(jobs)
            finally:
                if not ours.same(_Luck.now()):
                    self._drawing.add(kind)
                    ours.install()

    def _together(self, jobs: Sequence[Job]) -> list[Any]:
        futures = [worker.submit(call) for worker, call in jobs]
        late = wait(futures, self._timeout).not_done
        for (worker, _), future in zip(jobs, futures, strict=True):
            worker.hung |= future in late
        hung = Hung(f"no answer within {self._timeout:g} seconds (environment.timeout)")
        return [hung if future in late else future.result() for future in futures]

    def _in_turn(self, jobs: Sequence[Job]) -> list[Any]:
        """After a hang the rest go together, or an outage would cost a timeout for each."""
        results = []
        for number, job in enumerate(jobs):
            results.append(self._alone(job))
            if job[0].hung:
                return results + self._together(jobs[number + 1 :])
        return results

    def _alone(self, job: Job) -> Any:
        worker = job[0]
        if worker.luck is None:
            random.seed(worker.seed)
            np.random.seed(short_seed(worker.seed))
        else:
            worker.luck.install()
        [result] = self._together([job])
        worker.luck = _Luck.now()
        return result
