"""What lies under the paths that the server was started with. The browser can reach nothing else."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from pyre_rl.viewer.limits import DEEPEST_FOLDER, MOST_FOLDERS
from pyre_sim.errors import UsageError
from rollout.seeds import hashed


class Missing(UsageError):
    """A key or a number that is in no list."""


def key_of(path: Path) -> str:
    """The same after a restart, so that an address keeps working."""
    return f"{hashed(ascii(path)):x}"


def within(root: Path, file: Path) -> bool:
    return os.path.isfile(file) and file.resolve().is_relative_to(root)  # noqa: PTH113 (Path's can raise)


def folders_under(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each with the names of its files, hidden ones aside."""
    # os.walk follows no link to a folder.
    for place, folders, names in islice(os.walk(root), MOST_FOLDERS):
        here = Path(place)
        deeper = len(here.relative_to(root).parts) < DEEPEST_FOLDER
        folders[:] = sorted(name for name in folders if deeper and not name.startswith("."))
        yield here, sorted(name for name in names if not name.startswith("."))


def distinct_names(found: Iterable[tuple[Path, Path]]) -> dict[Path, str]:
    """Takes roots and paths. A name starts at its root, or as far above it as tells it from the others."""
    lengths = {path: len(path.relative_to(root.parent).parts) for root, path in found}
    while True:
        names = {path: Path(*path.parts[-length:]).as_posix() for path, length in lengths.items()}
        counts = Counter(names.values())
        alike = [path for path, name in names.items() if counts[name] > 1]
        if not alike:
            return names
        for path in alike:
            lengths[path] += 1
