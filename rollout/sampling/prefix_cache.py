"""Keeping nodes' keys and values from one pass to the next, while the weights stay as they are.

Over a long evaluation most prompts start as an earlier one did, and an answer's next token has all its earlier ones
behind it. Only a tree's other nodes go through the model.
"""

from collections import OrderedDict
from itertools import count
from typing import Any

import numpy as np
import torch

from rollout.sampling.prefix_tree import ROOT, Tree
from rollout.sampling.tree_attention import KeysAndValues, Numbers, Past


def head_size(config: Any) -> int:
    return getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads


def bytes_per_node(config: Any, dtype: torch.dtype) -> int:
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    return 2 * config.num_hidden_layers * heads * head_size(config) * dtype.itemsize


class PrefixCache(Past):
    """Holds the latest tree, and the most recently used other nodes up to `kept_nodes` in all. It has no gradient."""

    def __init__(self, kept_nodes: int) -> None:
        self._kept_nodes = kept_nodes
        self._nodes: OrderedDict[tuple[int, int], tuple[int, int]] = OrderedDict()
        """From a parent's name and a token to the child's name and slot, the longest unused first."""
        self._names = count()
        """Slots are used again and names never are, so a node whose parent has gone cannot be reached."""
        self._layers: dict[int, KeysAndValues] = {}
        self._fresh_slots = torch.empty(0)

    def clear(self) -> None:
        self._nodes.clear()
        self._layers.clear()

    def place(self, tree: Tree, wanted: list[int]) -> tuple[Numbers, Numbers]:
        names, slots = {ROOT: ROOT}, np.empty(len(tree), np.int64)
        edges, unmet = [], []
        for node, (parent, token) in enumerate(zip(tree.parents, tree.tokens, strict=True)):
            edges.append((names[parent], token))
            if met := self._nodes.get(edges[node]):
                names[node], slots[node] = met
                self._nodes.move_to_end(edges[node])
            else:
                names[node] = next(self._names)
                unmet.append(node)
        room = max(self._kept_nodes, len(tree))
        for node in unmet:
            slots[node] = slot = len(self._nodes) if len(self._nodes) < room else self._nodes.popitem(last=False)[1][1]
            self._nodes[edges[node]] = names[node], slot
        fresh = np.union1d(unmet, wanted).astype(np.int64)
        self._fresh_slots = torch.from_numpy(slots[fresh])
        return fresh, slots

    def join(self, layer: int, fresh: KeysAndValues) -> KeysAndValues:
        self._fresh_slots = self._fresh_slots.to(fresh[0].device)
        kept = self._layers.get(layer) or (fresh[0][:0], fresh[1][:0])
        if len(kept[0]) < len(self._nodes):
            kept = self._layers[layer] = self._grown(kept[0]), self._grown(kept[1])
        for store, part in zip(kept, fresh, strict=True):
            store.index_copy_(0, self._fresh_slots, part)
        return kept

    def _grown(self, store: torch.Tensor) -> torch.Tensor:
        # A CPU takes memory only as it is written.
        larger = store.new_empty(max(self._kept_nodes, len(self._nodes) * 5 // 4), *store.shape[1:])
        larger[: len(store)] = store
        return larger
