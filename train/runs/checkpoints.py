"""A run's checkpoints as folders, whatever the weights in them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.user_files import check_format
from rollout.output import durable
from train.runs.folder import FORMAT_VERSION, RunFolder, read_json

STATE_FILE = "episodes.json"


def whole_checkpoints(folder: RunFolder) -> list[Path]:
    """Oldest first. A checkpoint gets its name only once it is complete."""
    return sorted(folder.checkpoints.glob("step-*"), key=lambda path: int(path.name.removeprefix("step-")))


def latest_checkpoint(folder: RunFolder) -> Path | None:
    return next(reversed(whole_checkpoints(folder)), None)


def checkpoint_of(folder: RunFolder, step: int) -> Path:
    return folder.checkpoints / f"step-{step}"


def write_rank_states(checkpoint: Path, states: Sequence[Mapping[str, Any]]) -> None:
    (checkpoint / STATE_FILE).write_text(json.dumps({"format_version": FORMAT_VERSION, "ranks": states}))


def rank_states(checkpoint: Path, ranks: int) -> list[dict[str, Any]]:
    content = read_json(checkpoint / STATE_FILE)
    check_format(content, FORMAT_VERSION, checkpoint)
    if len(content["ranks"]) != ranks:
        raise UsageError(f"cannot resume with {ranks} processes: the run has {len(content['ranks'])}")
    return content["ranks"]


def drop_old_checkpoints(folder: RunFolder, keep: int) -> None:
    for old in whole_checkpoints(folder)[:-keep]:
        # Renamed first, so that a half-removed checkpoint is never taken for a whole one.
        old.rename(old.with_name(f".{old.name}{durable.PARTIAL}"))
    for leftover in folder.checkpoints.glob(f".*{durable.PARTIAL}"):
        durable.remove(leftover)
