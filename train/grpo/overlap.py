"""Collecting the next batch on a thread, while the trainer updates on this one."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Self

import torch

from rollout.collect import Batch


class NextBatch:
    """At most one batch is under way. Only the main thread may call the other ranks, so collecting must not."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._future: Future[Batch] | None = None

    @property
    def started(self) -> bool:
        return self._future is not None

    def start(self, collect: Callable[[], Batch]) -> None:
        self._future = Future()
        Thread(target=self._run, args=(collect, self._future), daemon=True).start()

    def _run(self, collect: Callable[[], Batch], future: Future[Batch]) -> None:
        try:
            if self._device.type == "cuda" and self._device.index is not None:
                # Each thread has its own, and a user's reward model may rely on it.
                torch.cuda.set_device(self._device)
            future.set_result(collect())
        except BaseException as error:
            future.set_exception(error)

    def wait(self) -> None:
        """Afterwards the sampler and the episodes are free. A failure is kept for `take`."""
        if self._future:
            wait([self._future])

    def take(self) -> Batch:
        future, self._future = self._future, None
        assert future
        return future.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is not KeyboardInterrupt:
            self.wait()
