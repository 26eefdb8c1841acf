"""Sampling from a transformers model in this process, with each prompt run once however many samples it gives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from peft.helpers import disable_input_dtype_casting

from rollout.prefix_tree import Tokens, can_share, grow_trees, tree_logits
from rollout.sampler import Completion, Decoding, Request

TREES_A_CALL = {"cpu": 4, "cuda": 32}
ROWS_A_CALL = {"cpu": 64, "cuda": 256}
REMEMBERED_PROMPTS = 100_000


def _uniforms(request: Request, count: int, length: int) -> NDArray[np.float64]:
    return np.random.default_rng(request.seed).random((count, length))


def _draw(logits: torch.Tensor, uniforms: torch.Tensor, temperature: float) -> tuple[torch.Tensor, torch.Tensor]:
    """For each row of `logits`, an index for each of its uniforms, and that index's log-probability."""
    if temperature == 0:
        return logits.argmax(-1, keepdim=True).expand_as(uniforms), torch.zeros_like(uniforms)
    logprobs = (logits.float() / temperature).log_softmax(-1)
    bounds = logprobs.exp().cumsum(-1, dtype=uniforms.dtype)
    drawn = torch.searchsorted(bounds, uniforms * bounds[:, -1:], right=True).clamp(max=logits.shape[-1] - 1)
    return drawn, logprobs.gather(-1, drawn)


class TransformersSampler:
    name = "transformers"

    def __init__(self, model: Any) -> None:
        self._model = model
        self._kind = "cuda" if model.device.type == "cuda" else "cpu"
        self._label_logits: dict[tuple[Tokens, Tokens | None], torch.Tensor] = {}

    def sync_weights(self) -> None:
        """The model is the trainer's own, so only what was remembered of it can be out of date."""
        self._label_logits.clear()

    def sample(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        with self._inference():
            if requests[0].allowed_ids:
                return self._choose(requests, count, decoding.temperature)
            step = max(1, ROWS_A_CALL[self._kind] // count)
            batches = (requests[start : start + step] for start in range(0, len(requests), step))
            return [group for batch in batches for group in self._generate(batch, count, decoding)]

    @contextmanager
    def _inference(self) -> Iterator[None]:
        was_training, dtype = self._model.training, self._model.dtype
        self._model.eval()
        try:
            # Autocast makes PEFT's float32 copy of every layer's input needless.
            with (
                torch.no_grad(),
                torch.autocast(self._kind, dtype, enabled=dtype != torch.float32),
                disable_input_dtype_casting(self._model),
            ):
                yield
        finally:
            self._model.train(was_training)

    def _choose(self, requests: Sequence[Request], count: int, temperature: float) -> list[list[Completion]]:
        if len(self._label_logits) > REMEMBERED_PROMPTS:
            self._label_logits.clear()
        self._score([request for request in requests if request[:2] not in self._label_logits])
        groups = []
        for request in requests:
            uniforms = torch.from_numpy(_uniforms(request, count, 1).T)
            drawn, logprobs = _draw(self._label_logits[request[:2]][None], uniforms, temperature)
            ids = np.array(request.allowed_ids)[drawn[0].numpy()].tolist()
            groups.append([Completion([token], [lp]) for token, lp in zip(ids, logprobs[0].tolist(), strict=True)])
        return groups

    def _score(self, requests: Sequence[Request]) -> None:
        if not requests:
            return
        label_sets: dict[Tokens, set[Tokens | None]] = {}
        for request in requests:
            label_sets.setdefault(request.prompt_ids, set()).add(request.allowed_ids)
        trees = grow_trees(label_sets, can_share(self._model.config, max(map(len, label_sets))))
        for start in range(0, len(trees), TREES_A_CALL[self._kind]):
            batch = trees[start : start + TREES_A_CALL[self._kind]]
            ends = {prompt: (row, path[-1]) for row, tree in enumerate(batch) for prompt, path in tree.paths.items()}
            logits = tree_logits(self._model, self._model, batch, list(ends.values())).cpu()
            for prompt, row in zip(ends, logits, strict=True):
                for allowed in label_sets[prompt]:
                    self._label_logits[prompt, allowed] = row[list(allowed or ())]

    def _generate(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        """`generate` would run a prompt once a sample, and draw from one generator for the whole batch."""
        device = self._model.device
        width = max(len(request.prompt_ids) for request in requests)
        ids = torch.tensor([[-1] * (width - len(r.prompt_ids)) + list(r.prompt_ids) for r in requests], device=device)
        mask = (ids >= 0).long()
        positions = (mask.cumsum(-1) - 1).clamp(min=0)
        output = self._model(
            ids.clamp(min=0), attention_mask=mask, position_ids=positions, use_cache=True, logits_to_keep=1
        )
        uniforms = torch.from_numpy(np.concatenate([_uniforms(r, count, decoding.max_tokens) for r in requests]))
        completions = [Completion([], []) for _ in uniforms]
        live = torch.arange(len(completions))
        parents = live.to(device) // count
        for step in range(decoding.max_tokens):
            tokens, logprobs = _draw(
                output.logits[parents, -1], uniforms[live, step, None].to(device), decoding.temperature
            )
            for row, [token], [logprob] in zip(live.tolist(), tokens.tolist(), logprobs.tolist(), strict=True):
                completions[row].ids.append(token)
                completions[row].logprobs.append(logprob)
            going = ~torch.isin(tokens[:, 0], torch.tensor(decoding.stop_ids, device=device))
            if not going.any() or step + 1 == decoding.max_tokens:
                break
            cache, live = output.past_key_values, live[going.cpu()]
            if step == 0 or not going.all():
                cache.reorder_cache(parents[going])
            mask = torch.nn.functional.pad(mask[parents[going]], (0, 1), value=1)
            output = self._model(
                tokens[going],
                attention_mask=mask,
                position_ids=mask.sum(-1, keepdim=True) - 1,
                past_key_values=cache,
                use_cache=True,
            )
            parents = torch.arange(len(live), device=device)
        return [completions[start : start + count] for start in range(0, len(completions), count)]
