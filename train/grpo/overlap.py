"""Collecting the next batch on a thread, while the trainer updates on this one."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from rollout.collect import Batch


class NextBatch:
    """At most one batch is under way. Only the main thread may call the other ranks, so collecting must not."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "collector")
        self._future: Future[Batch] | None = None

    @property
    def started(self) -> bool:
        return self._future is not None

    def start(self, collect: Callable[[], Batch]) -> None:
        self._future = self._thread.submit(collect)

    def wait(self) -> None:
        """Afterwards the sampler and the episodes are free. A failure is kept for `take`."""
        if self._future:
            wait([self._future])

    def take(self) -> Batch:
        future, self._future = self._future, None
        assert future
        return future.result()

    def close(self) -> None:
        self._thread.shutdown()
