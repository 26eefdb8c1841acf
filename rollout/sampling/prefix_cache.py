"""Keeping the keys and values of prompts' starts from one batch to the next, while the weights stay as they are.

A tree shares a start within its batch. Over a long evaluation most starts have been met before, so only a tree's
other nodes go through the model, and they attend to the kept ones as their past.
"""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from transformers import DynamicCache

from rollout.sampling.base import Tokens
from rollout.sampling.prefix_tree import Tree, ancestor_mask, common_start, logits_at

KEPT_BYTES = 2**30
FRESH_PER_TREE, TREES_PER_CALL = 96, 12
UNSHARED_TAIL = 3
"""A prompt ends in fixed words, which start no other prompt and would only take up room."""


class _Split(NamedTuple):
    tree: Tree
    starts: list[Tokens]
    """For each node, the tokens up to and including it."""
    past: list[int]
    fresh: list[int]


class PrefixCache:
    def __init__(self, model: Any, kept_bytes: int = KEPT_BYTES) -> None:
        self._model = model
        self._kept_bytes = kept_bytes
        self._slots: OrderedDict[Tokens, int] = OrderedDict()
        """From the longest unused to the latest used."""
        self._kept = torch.empty(0)
        """`[slot, layer, key or value, head, feature]`."""

    def clear(self) -> None:
        self._slots.clear()

    def last_logits(self, prompts: Sequence[Tokens]) -> Iterator[tuple[list[Tokens], torch.Tensor]]:
        """Batches of the distinct prompts, each with the logits of the token after them."""
        trees = self._grow(prompts)
        for start in range(0, len(trees), TREES_PER_CALL):
            batch = [self._split(tree) for tree in trees[start : start + TREES_PER_CALL]]
            yield [prompt for split in batch for prompt in split.tree.paths], self._run(batch)

    def _grow(self, prompts: Sequence[Tokens]) -> list[Tree]:
        trees, fresh = [Tree()], 0
        previous: Tokens = ()
        for prompt in sorted(set(prompts)):
            unmet = [length for length in range(1, len(prompt)) if prompt[:length] not in self._slots]
            shared = common_start(previous, prompt)
            if fresh and fresh + sum(length > shared for length in unmet) >= FRESH_PER_TREE:
                trees.append(Tree())
                fresh = shared = 0
            trees[-1].add(prompt, shared)
            fresh, previous = fresh + 1 + sum(length > shared for length in unmet), prompt
        return trees

    def _split(self, tree: Tree) -> _Split:
        ends = {path[-1] for path in tree.paths.values()}
        owners = {node: prompt for prompt, path in tree.paths.items() for node in path}
        split = _Split(tree, [owners[node][: depth + 1] for node, depth in enumerate(tree.depths)], [], [])
        for node, start in enumerate(split.starts):
            if start in self._slots and node not in ends:
                self._slots.move_to_end(start)
                split.past.append(node)
            else:
                split.fresh.append(node)
        return split

    def _run(self, batch: list[_Split]) -> torch.Tensor:
        before, width = max(len(split.past) for split in batch), max(len(split.fresh) for split in batch)
        ancestors = ancestor_mask([split.tree for split in batch], max(len(split.starts) for split in batch))
        # Padding repeats a row's first fresh node, and nothing attends to it.
        fresh = [split.fresh + split.fresh[:1] * (width - len(split.fresh)) for split in batch]
        visible = torch.zeros(len(batch), 1, width, before + width, dtype=torch.bool)
        for row, split in enumerate(batch):
            attended = ancestors[row, 0, fresh[row]]
            visible[row, 0, :, : len(split.past)] = attended[:, split.past]
            visible[row, 0, :, before : before + len(split.fresh)] = attended[:, split.fresh]
        cache, dtype = self._recall(batch, before), self._model.dtype
        inputs = {
            "input_ids": torch.tensor([[split.tree.tokens[n] for n in fresh[row]] for row, split in enumerate(batch)]),
            "position_ids": torch.tensor(
                [[split.tree.depths[n] for n in fresh[row]] for row, split in enumerate(batch)]
            ),
            "attention_mask": (~visible).to(dtype) * torch.finfo(dtype).min,
            "past_key_values": cache,
            "use_cache": True,
        }
        ends = [(row, split.fresh.index(p[-1])) for row, split in enumerate(batch) for p in split.tree.paths.values()]
        logits = logits_at(self._model, self._model, inputs, ends)
        self._keep(batch, cache, before)
        return logits

    def _recall(self, batch: list[_Split], before: int) -> Any:
        cache = DynamicCache()
        if before:
            slots = [[self._slots[split.starts[node]] for node in split.past] for split in batch]
            past = self._kept[torch.tensor([row + [0] * (before - len(row)) for row in slots])]
            for layer, (keys, values) in enumerate(past.permute(2, 3, 0, 4, 1, 5)):
                cache.update(keys, values, layer)
        return cache

    def _keep(self, batch: list[_Split], cache: Any, before: int) -> None:
        places = {}
        for row, split in enumerate(batch):
            useful = {node for path in split.tree.paths.values() for node in path[:-UNSHARED_TAIL]}
            for column, node in enumerate(split.fresh, before):
                if node in useful and split.starts[node] not in self._slots:
                    places[split.starts[node]] = row, column
        if not places:
            return
        rows, columns = torch.tensor(list(places.values())).T
        layers = [torch.stack([at.keys[rows, :, columns], at.values[rows, :, columns]], 1) for at in cache.layers]
        made = torch.stack(layers, 1)
        if not len(self._kept):
            # Memory is taken only as it is written.
            self._kept = made.new_empty(max(1, self._kept_bytes // made[0].nbytes), *made.shape[1:])
        slots = []
        for start in list(places)[: len(self._kept)]:
            full = len(self._slots) == len(self._kept)
            slots.append(self._slots.popitem(last=False)[1] if full else len(self._slots))
            self._slots[start] = slots[-1]
        self._kept[slots] = made[: len(slots)]
