"""Attention in which each node of a tree sees its ancestors, and no other node.

The nodes go through the model as one row with no padding. Here they are cut into blocks of neighbours, and a block is
given only the keys that one of its nodes can see. So the cost grows with the tree's size times its depth, where one
mask over the whole tree would cost the square of its size.
"""

from functools import partial
from inspect import getmodule
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from rollout.sampling.prefix_tree import Tree

Numbers = NDArray[np.int64]
KeysAndValues = tuple[torch.Tensor, torch.Tensor]
"""Each is `[slot, head, feature]`."""

BLOCK_SIZES = tuple(2**power for power in range(10))
QUERIES_PER_GATHER = 32
"""Fetching a key for a block costs about as much as showing it to this many queries."""
KEY_ALIGNMENT = 16
"""A GPU's fused attention copies a mask whose rows are not a multiple of this."""


class Past:
    """The keys and values of nodes that have been run before. This one has none."""

    def place(self, tree: Tree, wanted: list[int]) -> tuple[Numbers, Numbers]:
        """The nodes that must be run, `wanted` among them; and every node's slot in what `join` returns."""
        return np.arange(len(tree)), np.arange(len(tree))

    def join(self, layer: int, fresh: KeysAndValues) -> KeysAndValues:
        """Takes a layer's keys and values of the nodes being run, and returns them with the earlier ones."""
        return fresh


def _in_blocks(fresh: Numbers, size: int) -> Numbers:
    return np.pad(fresh, (0, -len(fresh) % size), mode="edge").reshape(-1, size)


class Blocks:
    """The layout of one pass. The host gives only lists of nodes, and the mask is made from them on the device."""

    def __init__(self, tree: Tree, fresh: Numbers, slots: Numbers, past: Past, device: Any, dtype: torch.dtype) -> None:
        depths, last = np.array(tree.depths), np.array(tree.last_descendants())

        def width(queries: Numbers) -> int:
            """A block sees its first node's ancestors, and the nodes from its first to its last."""
            widest = int((depths[queries[:, 0]] + queries[:, -1] - queries[:, 0]).max()) + 1
            return widest + -widest % KEY_ALIGNMENT

        layouts = (_in_blocks(fresh, size) for size in BLOCK_SIZES)
        queries = min(layouts, key=lambda blocks: width(blocks) * (blocks.size + len(blocks) * QUERIES_PER_GATHER))
        # Padding is a node past the tree's end, which is no node's ancestor.
        keys = np.full((len(queries), width(queries)), len(tree))
        for row, block in zip(keys, queries, strict=True):
            seen = np.flatnonzero(last[: block[-1] + 1] >= block[0])
            row[: len(seen)] = seen
        known = keys.clip(max=len(tree) - 1)
        key, reach, key_slots = torch.tensor(np.stack([keys, last[known], slots[known]]), device=device)
        query = torch.tensor(queries, device=device)[:, None, :, None]
        hidden = (query < key[:, None, None]) | (query > reach[:, None, None])
        self.mask = hidden.to(dtype) * torch.finfo(dtype).min
        self._masks = {1: self.mask}
        self._key_slots = key_slots.flatten()
        self._past = past

    def _cut(self, module: Any, *heads: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Queries, keys and values, from `[1, head, node, feature]` to `[block, head, node, feature]`."""
        query, key, value = (part[0].transpose(0, 1) for part in heads)
        blocks, _, size, _ = self.mask.shape
        padded = pad(query, (0, 0, 0, 0, 0, blocks * size - len(query)))
        seen = (part.index_select(0, self._key_slots) for part in self._past.join(module.layer_idx, (key, value)))
        return tuple(part.unflatten(0, (blocks, -1)).transpose(1, 2) for part in (padded, *seen))

    def eager(self, module: Any, *heads: torch.Tensor, **options: Any) -> torch.Tensor:
        """As `[block, node, head, feature]`."""
        return _eager(module, *self._cut(module, *heads), self.mask, **options)[0]

    def sdpa(
        self, module: Any, *heads: torch.Tensor, dropout: float = 0.0, scaling: float | None = None, **_: Any
    ) -> torch.Tensor:
        query, key, value = self._cut(module, *heads)
        # Heads that share their keys become one head with more queries, so that no key is copied for each.
        sharing = query.shape[1] // key.shape[1]
        if sharing not in self._masks:
            self._masks[sharing] = self.mask.repeat(1, 1, sharing, 1)
        stacked = query.unflatten(1, (-1, sharing)).flatten(2, 3)
        output = _fused(stacked, key, value, self._masks[sharing], dropout_p=dropout, scale=scaling)
        return output.unflatten(2, (sharing, -1)).permute(0, 3, 1, 2, 4).flatten(2, 3)


def _fused(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor, **options: Any
) -> torch.Tensor:
    """On a CPU, torch's backward pass over small blocks takes two or three times as long in bfloat16."""
    if not (query.is_cpu and (query.requires_grad or key.requires_grad or value.requires_grad)):
        return scaled_dot_product_attention(query, key, value, mask, **options)
    with torch.autocast("cpu", enabled=False):
        output = scaled_dot_product_attention(query.float(), key.float(), value.float(), mask.float(), **options)
    return output.to(value.dtype)


def _eager(module: Any, *arguments: Any, **options: Any) -> Any:
    """Each architecture defines its own, beside its layers."""
    return vars(getmodule(module))["eager_attention_forward"](module, *arguments, **options)


def _attention(
    usual: Any, on_tree: Any, module: Any, *tensors: Any, blocks: Blocks | None = None, **options: Any
) -> Any:
    if blocks is None:
        return usual(module, *tensors, **options)
    query, key, value, _ = tensors
    return on_tree(blocks, module, query, key, value, **options).flatten(0, 1)[None, : query.shape[2]], None


WITH_TREES = {"sdpa": "sdpa_or_tree", "eager": "eager_or_tree"}
"""Each is the attention that it is named after, until a pass is given `blocks`."""

for _name, *_functions in (("sdpa", sdpa_attention_forward, Blocks.sdpa), ("eager", _eager, Blocks.eager)):
    AttentionInterface.register(WITH_TREES[_name], partial(_attention, *_functions))
    AttentionMaskInterface.register(WITH_TREES[_name], AttentionMaskInterface()[_name])
