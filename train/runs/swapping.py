"""Putting a finished run in the place of the one that it replaces, in a folder that may hold a user's files too.

No portable call swaps many files at once. So one rename decides the matter, and each step after it can be repeated:
if the process dies, whoever opens the run next takes the steps that are left.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from rollout.output import durable

_DECIDED, _ARRIVING, _LEAVING = ".replacement.whole", ".replacement.arriving", ".replaced"


def decide(home: Path, replacement: Path) -> None:
    with durable.writing(home):
        replacement.rename(home / _DECIDED)
        durable.flush(home)


def is_under_way(home: Path) -> bool:
    return any(os.path.lexists(home / name) for name in (_DECIDED, _ARRIVING, _LEAVING))


def complete(home: Path, old: Iterable[Path], record_file: str) -> None:
    """`old` is what the old run wrote. The new record arrives last, since it makes the folder a run."""
    decided, arriving, leaving = home / _DECIDED, home / _ARRIVING, home / _LEAVING
    with durable.writing(home):
        if decided.exists():
            # Moved and not yet removed, so that the folder is without a run only for a moment.
            leaving.mkdir(exist_ok=True)
            for path in (home / record_file, *old):
                if os.path.lexists(path):
                    shutil.move(path, leaving / path.name)
            durable.flush(home)
            decided.rename(arriving)
        if arriving.exists():
            for path in sorted(arriving.iterdir(), key=lambda path: path.name == record_file):
                _move(path, home / path.name)
            durable.flush(home)
            arriving.rmdir()
        durable.remove(leaving)


def _move(source: Path, target: Path) -> None:
    """A folder that is there already keeps what it has, such as a user's copy of a checkpoint."""
    if source.is_dir() and not source.is_symlink() and target.is_dir():
        for path in list(source.iterdir()):
            _move(path, target / path.name)
        source.rmdir()
    else:
        target.unlink(missing_ok=True)
        # Not a rename, since `checkpoints` may be a link to another disk.
        shutil.move(source, target)
