"""Running a tree through a model. The logits are those of running each of its sequences alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from rollout.sampling.prefix_tree import Tree
from rollout.sampling.tree_attention import WITH_TREES, Blocks, Past

# These take their positions from `position_ids` and let their attention be replaced. A test checks each one.
TREE_MODELS = frozenset(
    {"gemma", "gemma2", "gemma3_text", "gpt2", "granite", "llama", "mistral", "phi3", "qwen2", "qwen3", "smollm3"}
)


def can_share(config: Any, longest: int) -> bool:
    """A mask of ours would replace a sliding window, so the window must be too wide to matter."""
    window = getattr(config, "sliding_window", None) or longest
    replaceable = config._attn_implementation in (*WITH_TREES, *WITH_TREES.values())
    return config.model_type in TREE_MODELS and replaceable and longest <= window


def tree_logits(
    model: Any, base: Any, tree: Tree, wanted: list[int], labels: torch.Tensor | None = None, past: Past | None = None
) -> torch.Tensor:
    """A row for each wanted node, from one call of `model`, which is `base` or wraps it.

    The columns are the tokens in `labels`, or else the whole vocabulary. `past` needs a tree that shares.
    """
    inputs, places = _as_one_row(base, tree, wanted, past or Past()) if tree.share else _as_rows(base, tree, wanted)
    with _narrowed(base.get_output_embeddings(), torch.tensor(places, device=base.device), labels):
        return model(**inputs, use_cache=False).logits[0]


def _as_one_row(base: Any, tree: Tree, wanted: list[int], past: Past) -> tuple[dict[str, Any], list[int]]:
    if attention := WITH_TREES.get(base.config._attn_implementation):
        # It stays set, since gradient checkpointing runs the layers again after this call.
        for part in base.modules():
            # A layer that PEFT copied has a config of its own.
            if isinstance(getattr(part, "config", None), type(base.config)):
                part.config._attn_implementation = attention
    fresh, slots = past.place(tree, wanted)
    blocks = Blocks(tree, fresh, slots, past, base.device, base.dtype)
    ids, positions = torch.tensor(np.array([tree.tokens, tree.depths])[:, None, fresh], device=base.device)
    inputs = {"input_ids": ids, "position_ids": positions, "attention_mask": blocks.mask, "blocks": blocks}
    return inputs, np.searchsorted(fresh, wanted).tolist()


def _as_rows(base: Any, tree: Tree, wanted: list[int]) -> tuple[dict[str, Any], list[int]]:
    width = max(map(len, tree.paths))
    rows = [sequence + (0,) * (width - len(sequence)) for sequence in tree.paths]
    places = [row * width + depth for row, path in enumerate(tree.paths.values()) for depth in range(len(path))]
    return {"input_ids": torch.tensor(rows, device=base.device)}, [places[node] for node in wanted]


@contextmanager
def _narrowed(head: Any, places: torch.Tensor, labels: torch.Tensor | None) -> Iterator[None]:
    """The head is the widest layer, so it computes only what is asked for."""
    whole, replaced = head.forward, "forward" in vars(head)

    def narrow(hidden: torch.Tensor) -> torch.Tensor:
        hidden = hidden.flatten(0, 1).index_select(0, places)[None]
        if labels is None:
            return whole(hidden)
        if type(head) is torch.nn.Linear and head.bias is None and not replaced:
            return torch.nn.functional.linear(hidden, head.weight[labels])
        return whole(hidden)[..., labels]

    head.forward = narrow
    try:
        yield
    finally:
        del head.forward
        if replaced:
            head.forward = whole
