"""The saved episodes that the browser may reach: those under a `--replay` path, each file under an opaque key."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from pyre_rl.viewer.limits import MOST_FILES
from pyre_rl.viewer.named_paths import Missing, distinct_names, folders_under, key_of, within
from pyre_rl.viewer.recording import Entry
from pyre_rl.viewer.saved_datasets import dataset_entries
from pyre_rl.viewer.saved_files import file_entries, holds_episodes
from pyre_sim.errors import UsageError
from rollout.dataset.job import DatasetFolder
from rollout.evaluation.saved_episodes import read_episodes

_Stamps = tuple[tuple[Path, int, int], ...]


class Saved(NamedTuple):
    """A file of episodes, or a dataset's folder."""

    root: Path
    path: Path
    name: str

    def files(self) -> list[Path]:
        """All that reading it would open. Asked at each request, since a file can be swapped for a link."""
        folder = DatasetFolder(self.path)
        files = [folder.job_file, *sorted(folder.data.glob("*.parquet"))] if self.path.is_dir() else [self.path]
        if not all(within(self.root, file) for file in files):
            raise Missing(f"{self.name} has gone, or links to something outside the folder that was named")
        return files

    def stamps(self) -> _Stamps:
        return tuple((file, file.stat().st_size, file.stat().st_mtime_ns) for file in self.files())

    def about(self) -> dict[str, str]:
        """Nothing of a damaged one, whose error is shown when it is opened."""
        try:
            return _about(self.path, self.stamps())
        except (UsageError, OSError, StopIteration):
            return {}


def _find(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    for here, names in folders_under(root):
        if within(root, DatasetFolder(here).job_file):
            yield here
        for file in (here / name for name in names if name.endswith(".jsonl")):
            if within(root, file) and os.access(file, os.R_OK) and holds_episodes(file):
                yield file


@lru_cache(maxsize=MOST_FILES)
def _about(path: Path, stamps: _Stamps) -> dict[str, str]:
    source = DatasetFolder(path).job() if path.is_dir() else next(read_episodes(path))[1]
    return {"world": source.world}


@lru_cache(maxsize=16)
def _entries(path: Path, stamps: _Stamps) -> list[Entry]:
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
        found = list(islice(((root, path) for root in self._roots for path in _find(root)), MOST_FILES))
        names = distinct_names(found)
        self._saved = {key_of(path): Saved(root, path, names[path]) for root, path in found}
        return [{"key": key, "name": saved.name, **saved.about()} for key, saved in self._saved.items()]

    @contextmanager
    def opened(self, key: str) -> Iterator[list[Entry]]:
        """Errors in the block name the file as the listing does, and not by its place on this machine."""
        if (saved := self._saved.get(key)) is None:
            raise Missing("there is no such file among those that the server was started with")
        stamps = saved.stamps()
        try:
            with self._indexing.setdefault(key, Lock()):
                entries = _entries(saved.path, stamps)
            yield entries
        except UsageError as error:
            raise type(error)(str(error).replace(str(saved.path), saved.name)) from error
