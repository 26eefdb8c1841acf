"""Imitation of the answers in a dataset from `pyre-rl rollout --format sft`."""

from typing import Any

import torch
from datasets import Dataset

from train.trl_bridge.learner import TrlLearner
from train.trl_bridge.sft_trainer import ImitationTrainer


class SftLearner(TrlLearner):
    def _make_trainer(self, model: Any, **options: Any) -> Any:
        config, folder = self.task.config, self.sources.dataset
        assert folder
        summaries = folder.summaries(folder.job())
        parts = [str(folder.part_file(part)) for part, summary in summaries.items() if summary["rows"]]
        rows = Dataset.from_parquet(parts, columns=["prompt", "completion"])
        if config.prompt.answers == "free":
            rows = rows.add_column("chat_template_kwargs", [{"enable_thinking": config.prompt.reasoning}] * len(rows))
        # SFTTrainer makes the adapter before it sets the seed.
        torch.manual_seed(config.seed)
        return ImitationTrainer(model, train_dataset=rows, **options)
