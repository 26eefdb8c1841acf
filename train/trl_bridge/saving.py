"""A trainer's weights on disk. All ranks call these, to gather the weights."""

import shutil
from pathlib import Path
from typing import Any

from rollout.output import durable
from rollout.policies.saved_model import ADAPTER_FILES


def write_adapter(trainer: Any, folder: Path) -> None:
    """Plain PEFT files."""
    trainer.save_model(str(folder))
    for path in folder.iterdir():
        if path.name not in ADAPTER_FILES:
            durable.remove(path)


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
