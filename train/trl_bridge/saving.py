"""A trainer's weights on disk. All ranks call these, to gather the weights."""

import shutil
from pathlib import Path
from typing import Any

from train.trl_bridge.shards import whole


def write_adapter(trainer: Any, folder: Path) -> None:
    """Plain PEFT files. Under FSDP only the trained weights are gathered."""
    weights = trainer.model.state_dict(keep_vars=True)
    if trainer.is_fsdp_enabled:
        weights = {name: whole(weight.detach()) for name, weight in weights.items() if weight.requires_grad}
    if trainer.args.should_save:
        # Without the first, TRL's frozen reference adapter is saved too. Without the second, each save asks the Hub.
        options = {"selected_adapters": ["default"], "save_embedding_layers": False}
        trainer.model.save_pretrained(str(folder), state_dict=weights, **options)
        (folder / "README.md").unlink()


def write_trainer_files(trainer: Any, folder: Path) -> None:
    """A trainer's own checkpoint, straight into `folder`."""
    home, trainer.args.output_dir = trainer.args.output_dir, str(folder)
    try:
        trainer._save_checkpoint(trainer.model_wrapped, None)
    finally:
        trainer.args.output_dir = home
    for nested in folder.glob("checkpoint-*"):
        for path in nested.iterdir():
            # With TRL's frozen reference adapter in a checkpoint, a resume would load that one and not the trained one.
            if path.name != "ref":
                path.replace(folder / path.name)
        shutil.rmtree(nested)
