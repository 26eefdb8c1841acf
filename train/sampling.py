"""The sampler of a training run, kept in step with the weights being trained."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from rollout.sampler import Completion, Decoding, Request, Sampler
from train.stopwatch import Stopwatch


class SyncedSampler(Sampler, Protocol):
    def sync_weights(self) -> None:
        """Takes on the trainer's weights. All ranks call it together."""
        ...


class TrainingSampler:
    def __init__(self, sampler: SyncedSampler, trainer: Any) -> None:
        self.name = sampler.name
        self.watch = Stopwatch("update")
        self._sampler, self._trainer = sampler, trainer
        self._synced_step: int | None = None

    @contextmanager
    def current(self) -> Iterator[None]:
        """Within this block, samples come from the latest weights. All ranks enter it together."""
        if self._synced_step != self._trainer.state.global_step:
            with self.watch.timing("sampler"):
                self._sampler.sync_weights()
            self._synced_step = self._trainer.state.global_step
        yield

    def sample(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        with self.watch.timing("sampler"):
            return self._sampler.sample(requests, count, decoding)
