"""What a sampler is: token ids in, token ids and their log-probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import Diverged

Tokens = tuple[int, ...]
REMEMBERED_PROMPTS = 100_000


class Decoding(NamedTuple):
    temperature: float
    """0 takes the likeliest token."""
    max_tokens: int
    stop_ids: Tokens


class Request(NamedTuple):
    prompt_ids: Tokens
    allowed_ids: Tokens
    """For a `choice`: the answer is one of these tokens, and probabilities are normalised over them. Else empty."""
    seed: int


class Completion(NamedTuple):
    ids: list[int]
    logprobs: list[float]


class Sampler(ABC):
    """A choice is one token, so the engine is asked for its distribution once, and the group is drawn from that."""

    name: str
    precision: str | None = None
    """Unknown for a server."""
    context: int | None = None
    """The tokens that an engine takes in one sequence."""

    def __init__(self) -> None:
        self._label_logits: dict[tuple[Tokens, Tokens], NDArray[np.float64]] = {}

    @abstractmethod
    def label_logits(self, requests: Sequence[Request]) -> list[list[float]]:
        """For each request, the logits of its allowed tokens, up to a constant."""

    @abstractmethod
    def generate(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        """`count` free completions of each request."""

    def forget(self) -> None:
        """Call when the weights change."""
        self._label_logits.clear()

    def expect_conversations(self) -> None:  # noqa: B027 (an engine sizes its own cache)
        """Most prompts will go on from an earlier one."""

    def close(self) -> None:
        """Releases whatever the sampler holds outside this process."""
        self.forget()

    def sample(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        if not requests[0].allowed_ids:
            return self.generate(requests, count, decoding)
        if len(self._label_logits) > REMEMBERED_PROMPTS:
            self.forget()
        unscored = {request[:2]: request for request in requests if request[:2] not in self._label_logits}
        if unscored:
            logits = map(np.array, self.label_logits(list(unscored.values())))
            self._label_logits.update(zip(unscored, logits, strict=True))
        return [_choose(request, self._label_logits[request[:2]], count, decoding.temperature) for request in requests]

    def label_probabilities(self, request: Request, temperature: float) -> list[float]:
        """What `sample` has just drawn this choice from, in the order of its allowed tokens."""
        logits = self._label_logits[request[:2]]
        if temperature == 0:
            return np.eye(len(logits))[logits.argmax()].tolist()
        return np.exp(_logprobs(logits, temperature)).tolist()


def _logprobs(logits: NDArray[np.float64], temperature: float) -> NDArray[np.float64]:
    scaled = (logits - logits.max()) / temperature
    return scaled - np.logaddexp.reduce(scaled)


def _choose(request: Request, logits: NDArray[np.float64], count: int, temperature: float) -> list[Completion]:
    if not np.isfinite(logits).all():
        raise Diverged("the model's logits are not finite")
    if temperature == 0:
        return [Completion([request.allowed_ids[logits.argmax()]], [0.0]) for _ in range(count)]
    logprobs = _logprobs(logits, temperature)
    drawn = np.random.default_rng(request.seed).choice(len(logits), count, p=np.exp(logprobs))
    return [Completion([request.allowed_ids[index]], [float(logprobs[index])]) for index in drawn]
