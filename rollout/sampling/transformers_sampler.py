"""Sampling from a transformers model in this process, with each prompt run once however many samples it gives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from peft.helpers import disable_input_dtype_casting

from rollout.sampling.base import Completion, Decoding, Request, Sampler, Tokens
from rollout.sampling.prefix_cache import PrefixCache
from rollout.sampling.prefix_tree import can_share, grow_trees, tree_logits

NODES_PER_CALL = {"cpu": 1280, "cuda": 10_240}
ROWS_PER_CALL = {"cpu": 64, "cuda": 256}


def _draw(logits: torch.Tensor, uniforms: torch.Tensor, temperature: float) -> tuple[torch.Tensor, torch.Tensor]:
    """A token for each row, and its log-probability, as columns."""
    if temperature == 0:
        return logits.argmax(-1, keepdim=True), torch.zeros_like(uniforms)
    logprobs = (logits.float() / temperature).log_softmax(-1)
    bounds = logprobs.exp().cumsum(-1, dtype=uniforms.dtype)
    tokens = torch.searchsorted(bounds, uniforms * bounds[:, -1:], right=True).clamp(max=logits.shape[-1] - 1)
    return tokens, logprobs.gather(-1, tokens)


class TransformersSampler(Sampler):
    name = "transformers"

    def __init__(self, model: Any, fixed_weights: bool = False) -> None:
        super().__init__()
        self.model = model
        self.precision = str(model.dtype).removeprefix("torch.")
        self._kind = "cuda" if model.device.type == "cuda" else "cpu"
        self._prefixes = PrefixCache(model) if fixed_weights and self._kind == "cpu" else None

    def forget(self) -> None:
        super().forget()
        if self._prefixes:
            self._prefixes.clear()

    @contextmanager
    def _inference(self) -> Iterator[None]:
        was_training, dtype = self.model.training, self.model.dtype
        self.model.eval()
        try:
            # Autocast makes PEFT's float32 copy of every layer's input needless.
            with (
                torch.no_grad(),
                torch.autocast(self._kind, dtype, enabled=dtype != torch.float32),
                disable_input_dtype_casting(self.model),
            ):
                yield
        finally:
            self.model.train(was_training)

    def label_logits(self, requests: Sequence[Request]) -> list[list[float]]:
        prompts = [request.prompt_ids for request in requests]
        labels = sorted({token for request in requests for token in request.allowed_ids})
        scored: dict[Tokens, dict[int, float]] = {}
        with self._inference():
            for batch, logits in self._last_logits(prompts):
                rows = logits[:, labels].tolist()
                scored |= {prompt: dict(zip(labels, row, strict=True)) for prompt, row in zip(batch, rows, strict=True)}
        return [[scored[request.prompt_ids][token] for token in request.allowed_ids] for request in requests]

    def _last_logits(self, prompts: list[Tokens]) -> Iterator[tuple[list[Tokens], torch.Tensor]]:
        share = can_share(self.model.config, max(map(len, prompts)))
        if share and self._prefixes:
            yield from self._prefixes.last_logits(prompts)
            return
        trees = grow_trees(prompts, share)
        step = max(1, round(NODES_PER_CALL[self._kind] / len(trees[0].tokens)))
        for batch in (trees[start : start + step] for start in range(0, len(trees), step)):
            ends = {prompt: (row, path[-1]) for row, tree in enumerate(batch) for prompt, path in tree.paths.items()}
            yield list(ends), tree_logits(self.model, self.model, batch, list(ends.values()))

    def generate(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        step = max(1, ROWS_PER_CALL[self._kind] // count)
        with self._inference():
            batches = (requests[start : start + step] for start in range(0, len(requests), step))
            return [group for batch in batches for group in self._decode(batch, count, decoding)]

    def _read_prompts(self, requests: Sequence[Request]) -> tuple[Any, torch.Tensor]:
        width = max(len(request.prompt_ids) for request in requests)
        rows = [[-1] * (width - len(request.prompt_ids)) + list(request.prompt_ids) for request in requests]
        ids = torch.tensor(rows, device=self.model.device)
        mask = (ids >= 0).long()
        positions = (mask.cumsum(-1) - 1).clamp(min=0)
        options = {"attention_mask": mask, "position_ids": positions, "use_cache": True, "logits_to_keep": 1}
        return self.model(input_ids=ids.clamp(min=0), **options), mask

    def _decode(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        """The model's own `generate` would run a prompt once a sample, and use one generator for the whole batch."""
        device = self.model.device
        output, mask = self._read_prompts(requests)
        draws = [np.random.default_rng(request.seed).random((count, decoding.max_tokens)) for request in requests]
        uniforms, stops = (
            torch.tensor(np.concatenate(draws), device=device),
            torch.tensor(decoding.stop_ids, device=device),
        )
        completions = [Completion([], []) for _ in uniforms]
        live = torch.arange(len(completions), device=device)
        parents = live // count
        for step in range(decoding.max_tokens):
            tokens, logprobs = _draw(output.logits[parents, -1], uniforms[live, step, None], decoding.temperature)
            for row, [token], [logprob] in zip(live.tolist(), tokens.tolist(), logprobs.tolist(), strict=True):
                completions[row].ids.append(token)
                completions[row].logprobs.append(logprob)
            going = ~torch.isin(tokens[:, 0], stops)
            if not going.any() or step + 1 == decoding.max_tokens:
                break
            cache, live = output.past_key_values, live[going]
            if step == 0 or not going.all():
                cache.reorder_cache(parents[going])
            mask = torch.nn.functional.pad(mask[parents[going]], (0, 1), value=1)
            positions = mask.sum(-1, keepdim=True) - 1
            output = self.model(
                input_ids=tokens[going],
                attention_mask=mask,
                position_ids=positions,
                past_key_values=cache,
                use_cache=True,
            )
            parents = torch.arange(len(live), device=device)
        return [completions[start : start + count] for start in range(0, len(completions), count)]
