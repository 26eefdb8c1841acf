"""TRL's loss on whole episodes, whose number of rows differs from rank to rank and from update to update."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import pairwise
from math import ceil, nan
from statistics import fmean
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from accelerate.utils import gather, gather_object, pad_across_processes
from trl import GRPOTrainer
from trl.trainer.utils import pad, use_adapter

from rollout.collect import Row
from rollout.sampling.base import Tokens
from rollout.sampling.prefix_tree import common_start
from rollout.sampling.tree_pass import can_share
from train.trl_bridge.grpo_trainer import SharedPromptTrainer

NODES_PER_PASS = {"cpu": 2048, "cuda": 8192}
"""Distinct tokens, unless one conversation is longer."""
MEANS_OVER_TOKENS = ("dapo", "bnpo", "cispo", "vespo")
"""TRL's other losses take a mean over rows."""


class Turn(NamedTuple):
    """A row as plain data, which any rank can train on."""

    prompt: Tokens
    answer: Tokens
    logprobs: list[float]
    allowed: Tokens
    advantage: float

    @staticmethod
    def of(row: Row) -> "Turn":
        request, completion = row.answer.request, row.answer.completion
        assert request and completion
        return Turn(request.prompt_ids, tuple(completion.ids), completion.logprobs, request.allowed_ids, row.advantage)


NO_TURN = Turn((0,), (0,), [0.0], (0,), 0.0)
"""Every rank makes the same number of passes. This fills one that is left empty, and counts for nothing."""


def cut_into_passes(turns: Sequence[Turn], slots: int, nodes_per_pass: int, share: bool = True) -> list[list[Turn]]:
    """A multiple of `slots` passes, with about as many distinct tokens each. Turns that start alike stay together."""
    turns = sorted(turns, key=lambda turn: turn.prompt + turn.answer)
    sequences = [turn.prompt + turn.answer for turn in turns]
    shared = np.array([*map(common_start, [(), *sequences], sequences), 0])
    if not share:
        shared[:] = 0
    # The distinct tokens before each place where a cut could go.
    before = np.cumsum([0, *map(len, sequences)]) - np.cumsum([0, *shared[:-1]])
    count = slots * max(1, ceil(before[-1] / (max([nodes_per_pass, *map(len, sequences)]) * slots)))
    # A cut pays again for the start that its two sides share, so it goes between conversations if that is near.
    cuts = sorted(int((abs(before - before[-1] * part / count) + shared).argmin()) for part in range(1, count))
    return [turns[start:end] for start, end in pairwise([0, *cuts, len(turns)])]


def _gather_uneven(values: torch.Tensor) -> torch.Tensor:
    """TRL gathers a figure for each row to log its extremes, which skip NaN."""
    by_row = values.dim() == 1 and values.is_floating_point()
    return gather(pad_across_processes(values, pad_index=nan) if by_row else values)


class EpisodeTrainer(SharedPromptTrainer):
    """A batch is one update however long its episodes are. Its loss is that of a single pass over all ranks' rows."""

    @property
    def can_reuse_sampling(self) -> bool:
        return False

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any) -> torch.Tensor:
        slices = self.args.steps_per_generation
        if self.between_generations:
            passes = self._own_passes(gather_object(list(map(Turn.of, self.next_batch().rows()))))
            self._log_added_metrics()
            self._slices = [passes[number::slices] for number in range(slices)]
        step = super(GRPOTrainer, self).training_step
        loss = sum(step(model, rows, num_items_in_batch) for rows in self._slices[self._step % slices])
        self._step += 1
        return loss

    def log_mean(self, name: str, value: float) -> None:
        """Every rank gives the same."""
        self._metrics["train"][name].append(value)

    def _log_added_metrics(self) -> None:
        """TRL does this as it scores its own batches. A rank may have none of a metric."""
        values: dict[str, list[float]] = defaultdict(list)
        for name, added in gather_object(list(self._pending_metrics.items())):
            values[name] += added
        self._pending_metrics.clear()
        for name, added in values.items():
            self.log_mean(name, fmean(added))

    def _prepare_inputs(self, rows: dict[str, Any]) -> dict[str, Any]:
        return rows

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> torch.Tensor:
        with patch.object(self.accelerator, "gather", _gather_uneven):
            return inputs["share"] * super()._compute_loss(model, inputs)

    def _own_passes(self, turns: list[Turn]) -> list[dict[str, Any]]:
        ranks = self.accelerator.num_processes
        slots = ranks * self.args.steps_per_generation
        if self.args.mask_truncated_completions:
            turns = [turn for turn in turns if turn.answer[-1] in self.eos_token_ids]
        longest = max((len(turn.prompt + turn.answer) for turn in turns), default=0)
        nodes = NODES_PER_PASS["cuda" if self.args.device.type == "cuda" else "cpu"]
        passes = cut_into_passes(turns, slots, nodes, can_share(self.model.config, longest))
        by_token = self.loss_type in MEANS_OVER_TOKENS
        sizes = [sum(len(turn.answer) for turn in part) if by_token else len(part) for part in passes]
        # TRL takes a mean in each pass, and then over the slots. The shares make that the mean over the whole batch.
        shares = [slots * size / max(1, sum(sizes)) for size in sizes]
        own = slice(self.accelerator.process_index, None, ranks)
        self.log_mean("completions/mean_length", sum(len(turn.answer) for turn in turns) / max(1, len(turns)))
        return [
            self._tensors(part or [NO_TURN]) | {"share": share, "num_items_in_batch": self._on_device(size * slots)}
            for part, share, size in zip(passes[own], shares[own], sizes[own], strict=True)
        ]

    def _on_device(self, values: Any) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.args.device)

    def _tensors(self, turns: list[Turn]) -> dict[str, Any]:
        def padded(rows: Sequence[Any], fill: int, side: str = "right") -> torch.Tensor:
            return pad(list(map(torch.tensor, rows)), fill, side).to(self.args.device)

        prompts, answers, logprobs, allowed, advantages = zip(*turns, strict=True)
        prompt_ids, answer_ids = padded(prompts, -1, "left"), padded(answers, -1)
        rows = {
            "prompt_ids": prompt_ids.clamp(min=0),
            "prompt_mask": (prompt_ids >= 0).long(),
            "completion_ids": answer_ids.clamp(min=0),
            "completion_mask": (answer_ids >= 0).long(),
            "sampling_per_token_logps": padded(logprobs, 0),
            "advantages": self._on_device(advantages),
            "draws": self._on_device([turn is not NO_TURN for turn in turns]),
        }
        if allowed[0]:
            rows["sampling_mask"] = padded(allowed, -1)[:, None]
        if self.args.gradient_accumulation_steps % (self.args.steps_per_generation * self.num_iterations):
            rows["old_per_token_logps"] = self._plain_logps(rows, nullcontext())
        if self.beta:
            reference = "ref" if "ref" in self.model.peft_config else None
            rows["ref_per_token_logps"] = self._plain_logps(rows, use_adapter(self.model, reference))
        return rows
