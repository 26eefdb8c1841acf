"""The sampler's pass over a batch of prompts, kept with its autograd graph so that the update need not repeat it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from rollout.sampling.base import Tokens
from rollout.sampling.prefix_tree import ROOT, Tree
from rollout.sampling.tree_attention import KeysAndValues, Numbers, Past
from rollout.sampling.tree_pass import tree_logits

UNMET = -2


class _Recorder(Past):
    def __init__(self) -> None:
        self.layers: dict[int, KeysAndValues] = {}

    def join(self, layer: int, fresh: KeysAndValues) -> KeysAndValues:
        self.layers[layer] = fresh
        return fresh


class PromptGraph(Past):
    """It is good for one backward pass, and only until the weights change."""

    def __init__(self, model: Any, prompts: Iterable[Tokens], labels: torch.Tensor | None) -> None:
        self.tree = Tree(prompts)
        self.labels = labels
        recorder = _Recorder()
        with torch.enable_grad():
            self.logits = tree_logits(model, model, self.tree, self.tree.leaves(), labels, recorder)
        """After each prompt, in the order of the tree's `paths`."""
        self._model = model
        self._layers = recorder.layers
        self._children = {edge: node for node, edge in enumerate(zip(self.tree.parents, self.tree.tokens, strict=True))}

    def copy_into(self, cache: Past) -> None:
        cache.place(self.tree, list(range(len(self.tree))))
        for layer, kept in self._layers.items():
            cache.join(layer, kept)

    def logits_at(self, tree: Tree, wanted: list[int]) -> torch.Tensor:
        """Like `tree_logits`, for a tree of these prompts and their answers. Only the answers are run."""
        rows = {leaf: row for row, leaf in enumerate(self.tree.leaves())}
        own = self._own_nodes(tree)
        answers = [node for node in wanted if own[node] not in rows]
        logits = self.logits
        if answers:
            logits = torch.cat([logits, tree_logits(self._model, self._model, tree, answers, self.labels, self)])
        later = {node: row for row, node in enumerate(answers, len(rows))}
        order = [later[node] if node in later else rows[own[node]] for node in wanted]
        return logits.index_select(0, torch.tensor(order, device=logits.device))

    def _own_nodes(self, tree: Tree) -> list[int]:
        """For each node of `tree`, the same node among the prompts, or `UNMET`."""
        own: list[int] = []
        for parent, token in zip(tree.parents, tree.tokens, strict=True):
            own.append(self._children.get((ROOT if parent == ROOT else own[parent], token), UNMET))
        return own

    def place(self, tree: Tree, wanted: list[int]) -> tuple[Numbers, Numbers]:
        slots = np.array(self._own_nodes(tree))
        fresh = np.union1d(np.flatnonzero(slots == UNMET), wanted)
        slots[fresh] = len(self.tree) + np.arange(len(fresh))
        return fresh, slots

    def join(self, layer: int, fresh: KeysAndValues) -> KeysAndValues:
        keys, values = self._layers[layer]
        return torch.cat([keys, fresh[0]]), torch.cat([values, fresh[1]])
