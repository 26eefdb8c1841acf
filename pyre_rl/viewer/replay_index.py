"""The saved episodes that the browser may reach: those under a `--replay` path, each file under an opaque key."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from pyre_rl.viewer.limits import DEEPEST_FOLDER, MOST_FILES, MOST_FOLDERS
from pyre_rl.viewer.recording import Entry
from pyre_rl.viewer.saved_datasets import dataset_entries
from pyre_rl.viewer.saved_files import file_entries, holds_episodes
from pyre_sim.errors import UsageError
from rollout.dataset.job import DatasetFolder
from rollout.seeds import hashed


class Missing(UsageError):
    """A key or a number that is in no list."""


class Saved(NamedTuple):
    """A file of episodes, or a dataset's folder."""

    root: Path
    path: Path

    @property
    def name(self) -> str:
        return self.path.relative_to(self.root.parent).as_posix()

    def files(self) -> list[Path]:
        """All that reading it would open. Asked at each request, since a file can be swapped for a link."""
        folder = DatasetFolder(self.path)
        files = [folder.job_file, *sorted(folder.data.glob("*.parquet"))] if self.path.is_dir() else [self.path]
        if not all(_within(self.root, file) for file in files):
            raise Missing(f"{self.name} has gone, or links to something outside the folder that was named")
        return files


def _within(root: Path, file: Path) -> bool:
    return os.path.isfile(file) and file.resolve().is_relative_to(root)  # noqa: PTH113 (Path's can raise)


def _find(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    # os.walk follows no link to a folder.
    for place, folders, names in islice(os.walk(root), MOST_FOLDERS):
        here = Path(place)
        deeper = len(here.relative_to(root).parts) < DEEPEST_FOLDER
        folders[:] = sorted(name for name in folders if deeper and not name.startswith("."))
        if _within(root, DatasetFolder(here).job_file):
            yield here
        for file in (here / name for name in sorted(names) if name.endswith(".jsonl") and not name.startswith(".")):
            if _within(root, file) and os.access(file, os.R_OK) and holds_episodes(file):
                yield file


@lru_cache(maxsize=16)
def _entries(path: Path, stamps: tuple[tuple[Path, int, int], ...]) -> list[Entry]:
    """A large file is read once, and again only when its size or time changes."""
    return dataset_entries(path, [file for file, *_ in stamps[1:]]) if path.is_dir() else file_entries(path)


class ReplayIndex:
    def __init__(self, paths: Sequence[Path]) -> None:
        for path in paths:
            if not (path.is_dir() or path.is_file()):
                raise UsageError(f"--replay {path}: there is no such file or folder")
            if path.is_file() and not (os.access(path, os.R_OK) and holds_episodes(path)):
                raise UsageError(f"--replay {path}: this is not a readable file from 'pyre-rl eval --save'")
        self._roots = list(dict.fromkeys(path.resolve() for path in paths))
        self._saved: dict[str, Saved] = {}
        self._indexing: dict[str, Lock] = {}
        self.listing()

    def listing(self) -> list[dict[str, str]]:
        """Searches afresh, so that what was saved since the server started is there too."""
        found = islice((Saved(root, path) for root in self._roots for path in _find(root)), MOST_FILES)
        self._saved = {f"{hashed(ascii(saved.path)):x}": saved for saved in found}
        return [{"key": key, "name": saved.name} for key, saved in self._saved.items()]

    @contextmanager
    def opened(self, key: str) -> Iterator[list[Entry]]:
        """Errors in the block name the file as the listing does, and not by its place on this machine."""
        if (saved := self._saved.get(key)) is None:
            raise Missing("there is no such file among those that the server was started with")
        stamps = tuple((file, file.stat().st_size, file.stat().st_mtime_ns) for file in saved.files())
        try:
            with self._indexing.setdefault(key, Lock()):
                entries = _entries(saved.path, stamps)
            yield entries
        except UsageError as error:
            raise type(error)(str(error).replace(str(saved.path), saved.name)) from error
