"""Running many token sequences while paying once for each start that they share.

The sequences are merged into trees with a node for each token. A tree goes through the model as one row,
in which a node has its depth as its position and attends to its ancestors alone. The logits are those of
running every sequence by itself.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil
from typing import Any

import torch

from rollout.sampling.base import Tokens

TREE_TOKENS = 320
"""Attention costs the square of a tree's size, so past about this many nodes a second tree is cheaper."""

# These take their positions from `position_ids` and honour a full attention mask. A test checks each one.
TREE_MODELS = frozenset(
    {"gemma", "gemma2", "gemma3_text", "gpt2", "granite", "llama", "mistral", "phi3", "qwen2", "qwen3", "smollm3"}
)


@dataclass
class Tree:
    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: dict[Tokens, list[int]] = field(default_factory=dict)
    """The nodes that spell each sequence."""

    def add(self, sequence: Tokens, shared: int) -> None:
        """`sequence` starts with `shared` tokens of the one added before it."""
        stem = next(reversed(self.paths.values()))[:shared] if shared else []
        self.paths[sequence] = stem + list(range(len(self.tokens), len(self.tokens) + len(sequence) - shared))
        self.tokens += sequence[shared:]
        self.depths += range(shared, len(sequence))


def can_share(config: Any, longest: int) -> bool:
    """A mask of ours would replace a sliding window, so the window must be too wide to matter."""
    window = getattr(config, "sliding_window", None) or longest
    return config.model_type in TREE_MODELS and config._attn_implementation in ("sdpa", "eager") and longest <= window


def common_start(one: Tokens, other: Tokens) -> int:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def grow_trees(sequences: Iterable[Tokens], share: bool) -> list[Tree]:
    """Trees of about equal size. Without `share`, each distinct sequence is a tree."""
    ordered = sorted(set(sequences))
    shared = [0, *(common_start(*pair) * share for pair in pairwise(ordered))]
    nodes = sum(map(len, ordered)) - sum(shared)
    # Long prompts get larger trees, or every branch would start a tree and pay for its prompt again.
    quota = nodes / ceil(nodes / max(TREE_TOKENS, 3 * max(map(len, ordered)))) if share else 0
    trees: list[Tree] = []
    placed = 0
    for sequence, common in zip(ordered, shared, strict=True):
        fresh_tree = placed >= quota * len(trees)
        if fresh_tree:
            trees.append(Tree())
        trees[-1].add(sequence, 0 if fresh_tree else common)
        placed += len(sequence) - common
    return trees


def ancestor_mask(trees: Sequence[Tree], width: int) -> torch.Tensor:
    mask = torch.eye(width, dtype=torch.bool).repeat(len(trees), 1, 1, 1)
    for row, tree in zip(mask, trees, strict=True):
        on_path = torch.zeros(len(tree.paths), width)
        for index, path in enumerate(tree.paths.values()):
            on_path[index, path] = 1
        # Nodes are numbered from the root down, so of two on one path the lower number is the ancestor.
        row |= (on_path.T @ on_path).tril() > 0
    return mask


def tree_logits(model: Any, base: Any, trees: Sequence[Tree], wanted: Sequence[tuple[int, int]]) -> torch.Tensor:
    """The logits at each wanted (tree, node), from one call of `model`, which is `base` or wraps it."""
    width = max(len(tree.tokens) for tree in trees)

    def padded(rows: Iterable[list[int]]) -> torch.Tensor:
        return torch.tensor([row + [0] * (width - len(row)) for row in rows], device=base.device)

    inputs = {"input_ids": padded(tree.tokens for tree in trees), "use_cache": False}
    if any(len(tree.paths) > 1 for tree in trees):
        blocked = ~ancestor_mask(trees, width).to(base.device)
        inputs["attention_mask"] = blocked.to(base.dtype) * torch.finfo(base.dtype).min
        inputs["position_ids"] = padded(tree.depths for tree in trees)
    return logits_at(model, base, inputs, wanted)


def logits_at(model: Any, base: Any, inputs: dict[str, Any], wanted: Sequence[tuple[int, int]]) -> torch.Tensor:
    rows, nodes = torch.tensor(wanted, device=base.device).T
    # The head is the widest layer, so it is shown the wanted nodes only.
    with base.get_output_embeddings().register_forward_pre_hook(lambda _, hidden: hidden[0][rows, nodes][None]):
        return model(**inputs).logits[0]
