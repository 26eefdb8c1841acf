"""Imitation of the answers in a dataset from `pyre-rl rollout --format sft`."""

from collections.abc import Mapping
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from pyre_sim.errors import UsageError
from rollout.collect import Batch, Group
from rollout.prompts.tokens import PromptEncoder
from rollout.seeds import Stream, episode_seeds
from train.runs.folder import RunFolder
from train.runs.held_out import COMMON_SEED
from train.runs.logs import readable_rows
from train.trl_bridge.learner import TrlLearner
from train.trl_bridge.sft_trainer import ImitationTrainer

SAMPLE_GROUP_SIZE = 4


class SftLearner(TrlLearner):
    def _make_trainer(self, model: Any, **options: Any) -> Any:
        config, folder = self.task.config, self.task.sources and self.task.sources.dataset
        assert folder
        # Not `Dataset.from_parquet`, which reads each path as a pattern, and may find another folder's files by it.
        rows = Dataset(folder.read(["prompt", "completion"]))
        if config.prompt.chats:
            rows = self._encoded(rows, options["processing_class"])
        # SFTTrainer makes the adapter before it sets the seed.
        torch.manual_seed(config.seed)
        return ImitationTrainer(model, train_dataset=rows, **options)

    def _encoded(self, rows: Dataset, tokenizer: Any) -> Dataset:
        """Left to TRL, a template may refuse the system message, or write another prompt than the policy will read."""
        if self.args.assistant_only_loss:
            if self.args.completion_only_loss is False and self.task.config.prompt.history:
                raise UsageError("trainer.assistant_only_loss cannot add earlier replies: each has a row of its own")
            self.args.assistant_only_loss = False
            self.args.completion_only_loss = True
        writer = PromptEncoder(self.task.world, self.task.config.prompt, tokenizer)
        return rows.map(writer.example, input_columns=["prompt", "completion"], new_fingerprint="encoded")

    def sample_groups(self, count: int) -> Batch:
        """Imitation samples nothing, so these are the model's answers at the start of validation episodes, unscored."""
        difficulties = list(islice(cycle(self.task.evaluated_difficulties), count))
        episodes = self.task.world.reset(episode_seeds(Stream.VALIDATION, COMMON_SEED, range(count)), difficulties)
        with self.sampler.current():
            answers = self.policy.answers(episodes, rows := episodes.running(), SAMPLE_GROUP_SIZE)
        no_rewards, unscored = np.empty((SAMPLE_GROUP_SIZE, 0)), np.full(SAMPLE_GROUP_SIZE, np.nan)
        groups = [
            Group(int(episodes.seeds[row]), 0, group, no_rewards, unscored, unscored, difficulty=difficulties[row])
            for row, group in zip(rows.tolist(), answers, strict=True)
        ]
        return Batch(groups, (), self.step, 0)

    def restore(self, checkpoint: Path, state: Mapping[str, Any]) -> None:
        super().restore(checkpoint, state)
        logged, _ = readable_rows(RunFolder(checkpoint.parents[1]).metrics_file, "step")
        rows = [*logged, state.get("unlogged_row") or {}]
        counts = {row.get("step"): row.get("num_tokens", 0) for row in rows}
        self.trainer.count_tokens_from(round(counts.get(state["step"], 0)))
