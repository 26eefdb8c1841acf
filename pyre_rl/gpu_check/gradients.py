"""The gradient of a pass over shared prompts, beside that of stock TRL's pass over each row."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch

from train.config.schema import Config
from train.config.task import make_task
from train.grpo.learner import GrpoLearner
from train.runs.folder import RunFolder
from train.trl_bridge.grpo_trainer import SharedPromptTrainer

ADAPTER_SIZE = 0.01
"""Of the B matrices. At zero, as they start, the A matrices would have no gradient to compare."""


def _gradient(trainer: Any, rows: dict[str, Any]) -> torch.Tensor:
    trainer.model.zero_grad()
    trainer._compute_loss(trainer.model, rows).backward()
    return torch.cat([weight.grad.flatten() for weight in trainer.model.parameters() if weight.requires_grad])


def gradient_error(config: Config) -> float:
    """The length of the difference, as a share of the length of TRL's gradient."""
    learner = GrpoLearner(make_task(config))
    with TemporaryDirectory() as scratch, ExitStack() as cleanup:
        learner.load(RunFolder(Path(scratch)), cleanup)
        trainer = learner.trainer
        for name, weight in trainer.model.named_parameters():
            if "lora_B" in name:
                torch.nn.init.normal_(weight, std=ADAPTER_SIZE)
        if trainer.args.gradient_checkpointing:
            trainer.model.gradient_checkpointing_enable({"use_reentrant": False})
        trainer.model.train()
        trainer.current_gradient_accumulation_steps = 1
        rows = trainer._prepare_inputs([{"prompt": ""} for _ in range(trainer.args.generation_batch_size)])
        rows["advantages"] = torch.randn_like(rows["advantages"])
        ours = _gradient(trainer, rows)
        scoring = "_get_per_token_logps_and_entropies"
        stock_scoring = getattr(super(SharedPromptTrainer, trainer), scoring)
        with patch.object(trainer, scoring, stock_scoring):
            stock = _gradient(trainer, rows)
    return ((ours - stock).norm() / stock.norm()).item()
