"""What a sampler is: token ids in, token ids and their log-probabilities out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Decoding(NamedTuple):
    temperature: float
    """0 takes the likeliest token."""
    max_tokens: int
    stop_ids: tuple[int, ...]


class Request(NamedTuple):
    prompt_ids: tuple[int, ...]
    allowed_ids: tuple[int, ...] | None
    """For a `choice`: the answer is one of these tokens, and probabilities are normalised over them."""
    seed: int


class Completion(NamedTuple):
    ids: list[int]
    logprobs: list[float]


class Sampler(Protocol):
    name: str

    def sample(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        """`count` completions of each request."""
        ...
