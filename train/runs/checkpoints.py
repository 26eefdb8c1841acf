"""A run's checkpoints as folders, whichever algorithm fills them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.user_files import check_format
from rollout.output import durable
from rollout.output.integrity import MANIFEST_FILE, Damaged, check_forms, check_manifest, write_manifest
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


def latest_checkpoint(folder: RunFolder) -> Path | None:
    """A checkpoint gets its name only once it is complete, but may have been damaged since."""
    return next(map(folder.checkpoint, reversed(folder.saved_steps())), None)


def _check_whole(checkpoint: Path, needed: Iterable[str]) -> None:
    if not (checkpoint / MANIFEST_FILE).exists():
        # Earlier releases wrote no manifest.
        check_forms(checkpoint, [STATE_FILE, *needed])
        content = read_json(checkpoint / STATE_FILE)
        if "ranks" not in content:
            raise Damaged(f"{STATE_FILE} has no ranks")
        if "manifest" not in content:
            return
    check_manifest(checkpoint)


def latest_whole(folder: RunFolder, needed: Sequence[str]) -> tuple[Path | None, dict[Path, str]]:
    """The checkpoint to resume from, and what is wrong with each later one. `needed` is for those with no manifest."""
    damaged = {}
    for checkpoint in map(folder.checkpoint, reversed(folder.saved_steps())):
        try:
            _check_whole(checkpoint, needed)
        except Damaged as error:
            damaged[checkpoint] = f"the checkpoint {checkpoint} is damaged: {error}"
        else:
            return checkpoint, damaged
    if damaged:
        raise UsageError(
            f"cannot resume {folder.path}: {'; '.join(damaged.values())}. There is no whole one before it: "
            "restore the file from a copy, pick another --out, or pass --overwrite"
        )
    return None, damaged


def seal(checkpoint: Path, states: Sequence[Mapping[str, Any]]) -> None:
    """Adds each rank's state, and then the manifest of all that the checkpoint holds."""
    content = {"format_version": FORMAT_VERSION, "manifest": MANIFEST_FILE, "ranks": states}
    (checkpoint / STATE_FILE).write_text(json.dumps(content))
    write_manifest(checkpoint)


def rank_states(checkpoint: Path, ranks: int) -> list[dict[str, Any]]:
    content = read_json(checkpoint / STATE_FILE)
    check_format(content, FORMAT_VERSION, checkpoint)
    if len(content["ranks"]) != ranks:
        raise UsageError(f"cannot resume with {ranks} processes: the run has {len(content['ranks'])}")
    return content["ranks"]


def drop_old_checkpoints(folder: RunFolder, keep: int) -> None:
    for old in map(folder.checkpoint, folder.saved_steps()[:-keep]):
        # Renamed first, so that a half-removed checkpoint is never taken for a whole one.
        old.rename(old.with_name(f".{old.name}{durable.PARTIAL}"))
    for leftover in folder.checkpoints.glob(f".*{durable.PARTIAL}"):
        durable.remove(leftover)
