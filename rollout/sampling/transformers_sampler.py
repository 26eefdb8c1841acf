"""Sampling from a transformers model in this process, with each prompt run once however many samples it gives."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from peft.helpers import disable_input_dtype_casting

from rollout.sampling.base import Completion, Decoding, Request, Sampler, Tokens
from rollout.sampling.decoding import RowWriter, TreeWriter, Writer, decode
from rollout.sampling.prefix_cache import PrefixCache, bytes_per_node
from rollout.sampling.prefix_tree import Tree, grow_trees
from rollout.sampling.prompt_graph import PromptGraph
from rollout.sampling.tree_pass import TREE_MODELS, can_share, tree_logits

NODES_PER_CALL = {"cpu": 2048, "cuda": 10_240}
ROWS_PER_CALL = {"cpu": 128, "cuda": 256}
KEPT_BYTES = {"cpu": 2**30, "cuda": 0}
"""Of earlier prompts' keys and values. A GPU's memory is scarcer than its time."""
CONVERSATIONS_FACTOR = 4
"""Unless all the live conversations fit, each turn runs its whole history again."""


def _rows_of(logits: torch.Tensor, order: Sequence[Tokens], sequences: list[Tokens]) -> torch.Tensor:
    rows = {sequence: row for row, sequence in enumerate(order)}
    return logits.index_select(0, torch.tensor([rows[sequence] for sequence in sequences], device=logits.device))


class TransformersSampler(Sampler):
    name = "transformers"

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.precision = str(model.dtype).removeprefix("torch.")
        self._kind = "cuda" if model.device.type == "cuda" else "cpu"
        self._cache = PrefixCache(self._nodes_in(KEPT_BYTES[self._kind]))
        self._graph_wanted = False
        self._graph: PromptGraph | None = None

    def _nodes_in(self, size: int) -> int:
        config = self.model.config
        return size // bytes_per_node(config, self.model.dtype) if config.model_type in TREE_MODELS else 0

    def expect_conversations(self) -> None:
        self._cache = PrefixCache(self._nodes_in(CONVERSATIONS_FACTOR * KEPT_BYTES[self._kind]))

    def forget(self) -> None:
        super().forget()
        self._cache.clear()

    def keep_next_graph(self) -> None:
        """The next batch of prompts is run with autograd on, if the model takes trees."""
        self._graph_wanted = True

    def take_graph(self) -> PromptGraph | None:
        graph, self._graph, self._graph_wanted = self._graph, None, False
        return graph

    def _autocast(self) -> Any:
        return torch.autocast(self._kind, self.model.dtype, enabled=self.model.dtype != torch.float32)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self.model.training:
                self.model.eval()
                stack.callback(self.model.train)
            if self.model.dtype != torch.float32:
                # Autocast makes PEFT's float32 copy of every layer's input needless.
                stack.enter_context(disable_input_dtype_casting(self.model))
            with torch.no_grad(), self._autocast():
                yield

    def _new_graph(self, prompts: list[Tokens], labels: torch.Tensor | None, share: bool) -> PromptGraph | None:
        wanted, self._graph_wanted = self._graph_wanted, False
        if not (wanted and share):
            return None
        with self._autocast():
            self._graph = PromptGraph(self.model, prompts, labels)
        return self._graph

    def _last_logits(self, trees: Iterable[Tree], sequences: list[Tokens], labels: torch.Tensor | None) -> torch.Tensor:
        order: list[Tokens] = []
        parts = []
        try:
            for tree in trees:
                order += tree.paths
                parts.append(tree_logits(self.model, self.model, tree, tree.leaves(), labels, self._cache))
        except BaseException:
            # A pass that was cut short has claimed slots that it never filled.
            self._cache.clear()
            raise
        return _rows_of(torch.cat(parts), order, sequences)

    def label_logits(self, requests: Sequence[Request]) -> list[list[float]]:
        prompts = [request.prompt_ids for request in requests]
        tokens = sorted({token for request in requests for token in request.allowed_ids})
        labels = torch.tensor(tokens, device=self.model.device)
        share = can_share(self.model.config, max(map(len, prompts)))
        if graph := self._new_graph(prompts, labels, share):
            logits = _rows_of(graph.logits.detach(), list(graph.tree.paths), prompts)
        else:
            with self._inference():
                logits = self._last_logits(grow_trees(prompts, share, NODES_PER_CALL[self._kind]), prompts, labels)
        rows = (dict(zip(tokens, row, strict=True)) for row in logits.tolist())
        return [[row[token] for token in request.allowed_ids] for request, row in zip(requests, rows, strict=True)]

    def generate(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        prompts = [request.prompt_ids for request in requests]
        # A tree is laid out on the host for every token, which would keep a GPU waiting.
        share = self._kind == "cpu" and can_share(self.model.config, max(map(len, prompts)) + decoding.max_tokens)
        graph = self._new_graph(prompts, None, share)
        step, groups = max(1, ROWS_PER_CALL[self._kind] // count), []
        with self._inference():
            for start in range(0, len(requests), step):
                part = slice(start, start + step)
                writer = self._writer(prompts[part], count, share, graph)
                groups += decode(writer, requests[part], count, decoding)
        return groups

    def _writer(self, prompts: list[Tokens], count: int, share: bool, graph: PromptGraph | None) -> Writer:
        def next_logits(sequences: list[Tokens]) -> torch.Tensor:
            return self._last_logits([Tree(sequences, share)], sequences, None)

        if not share and (writer := RowWriter(self.model, prompts, count)).can_advance:
            return writer
        # A tree that does not share runs each whole sequence again for every token.
        sequences = [prompt for prompt in prompts for _ in range(count)]
        if graph:
            graph.copy_into(self._cache)
            return TreeWriter(next_logits, sequences, _rows_of(graph.logits, list(graph.tree.paths), sequences))
        trees = grow_trees(prompts, share, NODES_PER_CALL[self._kind])
        return TreeWriter(next_logits, sequences, self._last_logits(trees, sequences, None))
