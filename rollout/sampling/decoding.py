"""Writing free answers, a token at a time.

The model's own `generate` would run a prompt once per sample, and use one random generator for the whole batch.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
import torch

from rollout.sampling.base import Completion, Decoding, Request, Tokens


class Writer(Protocol):
    logits: torch.Tensor
    """Of the next token, with a row for each unfinished answer."""

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        """Only those rows go on, each with its token."""


class TreeWriter:
    """A prompt's keys and values serve its whole group, and answers are one row for as long as they are equal."""

    def __init__(
        self, next_logits: Callable[[list[Tokens]], torch.Tensor], prompts: list[Tokens], logits: torch.Tensor
    ) -> None:
        """`prompts` has each answer's prompt, and `logits` what follows it."""
        self._next_logits = next_logits
        self._sequences = prompts
        self.logits = logits

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        self._sequences = [(*self._sequences[row], token) for row, token in zip(rows, tokens, strict=True)]
        self.logits = self._next_logits(self._sequences)


class RowWriter:
    """A prompt is run once, and each answer has a copy of its keys and values. It suits a GPU, and most models."""

    def __init__(self, model: Any, prompts: list[Tokens], count: int) -> None:
        width = max(map(len, prompts))
        ids = torch.tensor([(-1,) * (width - len(prompt)) + prompt for prompt in prompts], device=model.device)
        self._model = model
        self._mask = (ids >= 0).long()
        self._cache: Any = None
        self._parents = [row for row in range(len(prompts)) for _ in range(count)]
        """Each answer's row in the cache."""
        self.logits = self._run(ids.clamp(min=0)).repeat_interleave(count, dim=0)

    @property
    def can_advance(self) -> bool:
        """A recurrent model keeps its state in a form of its own, and may let the padding into it."""
        return self._cache is not None

    def _run(self, ids: torch.Tensor) -> torch.Tensor:
        output = self._model(
            input_ids=ids,
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(-1) - 1).clamp(min=0)[:, -ids.shape[1] :],
            past_key_values=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self._cache = getattr(output, "past_key_values", None)
        return output.logits[:, -1]

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        parents, device = [self._parents[row] for row in rows], self._mask.device
        if parents != list(range(len(self._mask))):
            order = torch.tensor(parents, device=device)
            self._cache.reorder_cache(order)
            self._mask = self._mask[order]
        self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=1)
        self._parents = list(range(len(rows)))
        self.logits = self._run(torch.tensor(tokens, device=device)[:, None])


def _draw(logits: torch.Tensor, uniforms: torch.Tensor, temperature: float) -> tuple[torch.Tensor, torch.Tensor]:
    """A token for each row, and its log-probability, as columns."""
    if temperature == 0:
        return logits.argmax(-1, keepdim=True), torch.zeros_like(uniforms)
    logprobs = (logits.float() / temperature).log_softmax(-1)
    bounds = logprobs.exp().cumsum(-1, dtype=uniforms.dtype)
    tokens = torch.searchsorted(bounds, uniforms * bounds[:, -1:], right=True).clamp(max=logits.shape[-1] - 1)
    return tokens, logprobs.gather(-1, tokens)


def decode(writer: Writer, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
    draws = [np.random.default_rng(request.seed).random((count, decoding.max_tokens)) for request in requests]
    uniforms = np.concatenate(draws)
    completions = [Completion([], []) for _ in uniforms]
    live = list(range(len(completions)))
    for step in range(decoding.max_tokens):
        luck = torch.tensor(uniforms[live, step, None], device=writer.logits.device)
        # The step's one wait for the device.
        drawn = torch.cat([part.double() for part in _draw(writer.logits, luck, decoding.temperature)], dim=1).tolist()
        tokens = [int(token) for token, _ in drawn]
        for answer, token, (_, logprob) in zip(live, tokens, drawn, strict=True):
            completions[answer].ids.append(token)
            completions[answer].logprobs.append(logprob)
        going = [row for row, token in enumerate(tokens) if token not in decoding.stop_ids]
        if not going or step + 1 == decoding.max_tokens:
            break
        live = [live[row] for row in going]
        writer.advance(going, [tokens[row] for row in going])
    return [completions[start : start + count] for start in range(0, len(completions), count)]
