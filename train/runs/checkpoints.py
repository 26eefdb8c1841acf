"""A run's checkpoints as folders, whichever algorithm fills them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.user_files import check_format
from rollout.output import durable
from train.runs.folder import FORMAT_VERSION, RunFolder, read_json
from train.runs.ranks import raise_on_all_ranks

STATE_FILE = "episodes.json"


@contextmanager
def staging(target: Path, main: bool, sharded: bool) -> Iterator[Path]:
    """A folder for every rank to write in. The main rank's takes the place of `target`."""
    # FSDP gathers between its writes, so a rank that fails there must just exit, and the launcher stop the rest.
    with nullcontext() if sharded else raise_on_all_ranks():
        if main:
            with durable.replacing(target) as staged:
                staged.mkdir(parents=True)
                yield staged
        else:
            with durable.writing(Path(gettempdir())), TemporaryDirectory() as discarded:
                yield Path(discarded)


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
