"""Checkpoints and adapters on disk. All ranks call these, to gather the weights; the main one writes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from accelerate.utils import gather_object

from rollout.output import durable
from rollout.policies.saved_model import ADAPTER_FILES
from rollout.prompts.settings import PromptSettings, write_settings
from train.runs.checkpoints import checkpoint_of, drop_old_checkpoints, write_rank_states
from train.runs.folder import RunFolder
from train.runs.ranks import raise_on_all_ranks
from train.trl_bridge.grpo_trainer import write_trainer_files


@contextmanager
def _staging(trainer: Any, target: Path) -> Iterator[Path]:
    # FSDP gathers between its writes, so a rank that fails there must just exit, and the launcher stop the rest.
    with nullcontext() if trainer.is_fsdp_enabled else raise_on_all_ranks():
        if trainer.is_world_process_zero():
            with durable.replacing(target) as staged:
                staged.mkdir(parents=True)
                yield staged
        else:
            with durable.writing(Path(gettempdir())), TemporaryDirectory() as discarded:
                yield Path(discarded)


def save_checkpoint(trainer: Any, folder: RunFolder, state: Mapping[str, Any], keep: int) -> None:
    """`state` is this rank's part: what the trainer's own files do not hold."""
    states = gather_object([state])
    with _staging(trainer, checkpoint_of(folder, trainer.state.global_step)) as staged:
        write_trainer_files(trainer, staged)
        write_rank_states(staged, states)
        if trainer.is_world_process_zero():
            durable.flush(folder.metrics_file)
    if trainer.is_world_process_zero():
        drop_old_checkpoints(folder, keep)


def save_adapter(trainer: Any, target: Path, prompt: PromptSettings, notes: Mapping[str, str] = {}) -> None:
    """Plain PEFT files, the prompt settings that they were trained with, and `notes` by file name."""
    with _staging(trainer, target) as staged:
        trainer.save_model(str(staged))
        for path in staged.iterdir():
            if path.name not in ADAPTER_FILES:
                durable.remove(path)
        write_settings(prompt, staged)
        for name, text in notes.items():
            (staged / name).write_text(text, encoding="utf-8")
