"""The runs that the browser may reach: those under a `--replay` path, and those that a `--policy` belongs to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from threading import Lock

from pyre_rl.viewer.limits import MOST_FILES
from pyre_rl.viewer.named_paths import Missing, distinct_names, folders_under, key_of, within
from pyre_rl.viewer.runs.reader import RunReader
from pyre_sim.errors import UsageError
from pyre_sim.paths import expanded
from train.runs.folder import REPLACEMENT, RunFolder, run_of

MOST_OPEN_RUNS = 16
"""Whose indexes are kept."""


def _is_run(root: Path, folder: Path) -> bool:
    run = RunFolder(folder)
    return within(root, run.record_file) and within(root, run.config_file)


def _find(root: Path) -> Iterator[Path]:
    for folder, _ in folders_under(root):
        yield from (each for each in (folder, folder / REPLACEMENT) if _is_run(root, each))


class RunIndex:
    def __init__(self, paths: Sequence[Path], policies: Sequence[str]) -> None:
        trained = [run.path for policy in policies if (run := run_of(expanded(policy)))]
        self._roots = list(dict.fromkeys(path.resolve() for path in (*paths, *trained)))
        self._found: dict[str, tuple[Path, Path, str]] = {}
        self._reader = lru_cache(MOST_OPEN_RUNS)(RunReader)
        self._reading: dict[Path, Lock] = {}
        self.listing()

    def listing(self) -> list[dict[str, str]]:
        """Searches afresh, so that a run begun since the server started is there too."""
        found = islice(((root, folder) for root in self._roots for folder in _find(root)), MOST_FILES)
        roots = {folder: root for root, folder in reversed(list(found))}
        names = distinct_names((root, folder) for folder, root in reversed(roots.items()))
        self._found = {key_of(folder): (roots[folder], folder, name) for folder, name in names.items()}
        # A replacement becomes its `home` when it finishes.
        homes = {folder: key_of(RunFolder(folder).home) for folder in names}
        return [{"key": key_of(folder), "name": name, "home": homes[folder]} for folder, name in names.items()]

    @contextmanager
    def opened(self, key: str) -> Iterator[RunReader]:
        """Errors in the block name the run as the listing does, and not by its place on this machine."""
        if key not in self._found:
            raise Missing("there is no such run among those that the server was started with")
        root, folder, name = self._found[key]
        try:
            with self._reading.setdefault(folder, Lock()):
                reader = self._reader(root, folder)
                reader.catch_up()
                yield reader
        except UsageError as error:
            raise type(error)(str(error).replace(str(folder), name)) from error
        except OSError as error:
            raise UsageError(f"cannot read {name}: {error.strerror}") from error
        except ValueError as error:
            raise UsageError(f"{name} was written anew while it was read: ask again") from error
