"""Checkpoints and adapters on disk. All ranks call these, to gather the weights; the main one writes."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from accelerate.utils import gather_object

from pyre_sim.errors import UsageError
from rollout import durable
from rollout.prompts import PromptSettings, write_settings
from rollout.saved_model import ADAPTER_FILES
from train.ranks import together
from train.run_folder import FORMAT_VERSION, RunFolder, read_json
from train.shared_prompt import write_trainer_files

STATE_FILE = "episodes.json"


def whole_checkpoints(folder: RunFolder) -> list[Path]:
    """Oldest first. A checkpoint gets its name only once it is complete."""
    return sorted(folder.checkpoints.glob("step-*"), key=checkpoint_step)


def checkpoint_step(checkpoint: Path) -> int:
    return int(checkpoint.name.removeprefix("step-"))


def rank_states(checkpoint: Path, ranks: int) -> list[dict[str, Any]]:
    content = read_json(checkpoint / STATE_FILE)
    if content.get("format_version") != FORMAT_VERSION:
        raise UsageError(f"{checkpoint} has format version {content.get('format_version')}, not {FORMAT_VERSION}")
    if len(content["ranks"]) != ranks:
        raise UsageError(f"cannot resume with {ranks} processes: the run has {len(content['ranks'])}")
    return content["ranks"]


@contextmanager
def _staging(trainer: Any, target: Path) -> Iterator[Path]:
    # FSDP gathers between its writes, so a rank that fails there must just exit, and the launcher stop the rest.
    with nullcontext() if trainer.is_fsdp_enabled else together():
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
    with _staging(trainer, folder.checkpoints / f"step-{trainer.state.global_step}") as staged:
        write_trainer_files(trainer, staged)
        (staged / STATE_FILE).write_text(json.dumps({"format_version": FORMAT_VERSION, "ranks": states}))
        if trainer.is_world_process_zero():
            durable.flush(folder.metrics_file)
    if trainer.is_world_process_zero():
        for old in whole_checkpoints(folder)[:-keep]:
            # Renamed first, so that a half-removed checkpoint is never taken for a whole one.
            old.rename(old.with_name(f".{old.name}{durable.PARTIAL}"))
        for leftover in folder.checkpoints.glob(f".*{durable.PARTIAL}"):
            durable.remove(leftover)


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
