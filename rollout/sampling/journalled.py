"""A sampler whose results outlast the process."""

from collections.abc import Callable, Sequence
from typing import Any

from rollout.output.journal import Journal
from rollout.sampling.base import Completion, Decoding, Request, Sampler


class JournalledSampler(Sampler):
    """A choice's logits are kept, and not its draw, so a resumed run sends the model the batches of an unbroken one."""

    def __init__(self, sampler: Sampler, journal: Journal) -> None:
        super().__init__()
        self._sampler = sampler
        self._journal = journal
        self.name = sampler.name
        self.precision = sampler.precision
        self.context = sampler.context

    def label_logits(self, requests: Sequence[Request]) -> list[list[float]]:
        keys = [self._journal.key(request.prompt_ids, request.allowed_ids) for request in requests]
        return self._results(keys, requests, self._sampler.label_logits)

    def generate(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        keys = [self._journal.key(request, count, decoding) for request in requests]
        groups = self._results(keys, requests, lambda missing: self._sampler.generate(missing, count, decoding))
        return [[Completion(*completion) for completion in group] for group in groups]

    def _results(
        self, keys: Sequence[str], requests: Sequence[Request], compute: Callable[[list[Request]], list[Any]]
    ) -> list[Any]:
        results = list(map(self._journal.earlier, keys))
        if missing := [index for index, result in enumerate(results) if result is None]:
            for index, result in zip(missing, compute([requests[index] for index in missing]), strict=True):
                results[index] = result
                self._journal.add(keys[index], result)
        return results
