"""What TRL's trainer needs to train an adapter under FSDP2."""

from pathlib import Path
from typing import Any

import torch
from torch.distributed.fsdp import FSDPModule
from transformers import Trainer
from transformers.trainer import OPTIMIZER_NAME, SCHEDULER_NAME

from train.trl_bridge.saving import write_adapter
from train.trl_bridge.shards import sharded_like, whole


def reshard(model: Any) -> None:
    """Call it after a pass with no backward pass, which leaves some weights gathered.

    PEFT would switch those copies on and off in place of the shards.
    """
    for part in model.modules():
        if isinstance(part, FSDPModule):
            part.reshard()


class ShardedTrainer(Trainer):
    """Its checkpoints are those of DDP, whatever the launcher's state dict type. No frozen weight is gathered."""

    def _prepare_for_training(self, max_steps: int, train_dataloader: Any, checkpoint: str | None) -> Any:
        if not self.is_fsdp_enabled:
            return super()._prepare_for_training(max_steps, train_dataloader, checkpoint)
        if checkpoint:
            self._load_from_checkpoint(checkpoint)
        prepared = super()._prepare_for_training(max_steps, train_dataloader, None)
        # FSDP learns from its first pass which weights train, and a KL's pass has the adapter switched off.
        with torch.no_grad():
            self.model(input_ids=torch.zeros(1, 1, dtype=torch.long, device=self.args.device), use_cache=False)
        reshard(self.model)
        if checkpoint:
            self._load_sharded_optimizer(Path(checkpoint))
            self._load_scaler(checkpoint)
        return prepared

    def _load_sharded_optimizer(self, checkpoint: Path) -> None:
        saved = torch.load(checkpoint / OPTIMIZER_NAME, map_location="cpu")
        weights = [weight for group in self.optimizer.param_groups for weight in group["params"]]
        for number, state in saved["state"].items():
            weight = weights[number]
            state |= {key: sharded_like(weight, value) for key, value in state.items() if value.shape == weight.shape}
        self.optimizer.load_state_dict(saved)
        self.lr_scheduler.load_state_dict(torch.load(checkpoint / SCHEDULER_NAME))

    def save_model(self, output_dir: str, _internal_call: bool = False) -> None:
        write_adapter(self, Path(output_dir))

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        saved = self.optimizer.state_dict()
        states = {number: {key: whole(state[key]) for key in state} for number, state in saved["state"].items()}
        if self.args.should_save:
            torch.save(saved | {"state": states}, Path(output_dir, OPTIMIZER_NAME))
            torch.save(self.lr_scheduler.state_dict(), Path(output_dir, SCHEDULER_NAME))
