"""Loading the Python that a user names as `file.py:name` or `module:name`."""

import runpy
import sys
from functools import lru_cache, partial
from hashlib import sha256
from inspect import getsource
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pyre_sim.errors import UsageError

_loading: list[Path] = []


def file_of(target: str) -> str | None:
    """The file in `file.py:name`. None for any other text."""
    source = target.rpartition(":")[0].strip()
    return source if source.lower().endswith(".py") else None


def anchored_target(target: str, folder: Path | None) -> str:
    """With its file made absolute, if that is in `folder`, so that it can be loaded from anywhere."""
    file = file_of(target)
    if folder and file and (path := folder / Path(file).expanduser()).exists():
        return f"{path.resolve()}:{target.rpartition(':')[2].strip()}"
    return target


def load_named(target: str, what: str) -> Any:
    """`what` starts the message of any error."""
    name, file = target.rpartition(":")[2].strip(), file_of(target)
    try:
        if file is None:
            return resolve_name(target)
        path = Path(file).expanduser().resolve()
        names = _run_file(path, path.read_bytes())
    except (Exception, SystemExit) as error:
        raise UsageError(f"{what}: cannot load {target}: {type(error).__name__}: {error}") from error
    if name not in names:
        raise UsageError(f"{what}: cannot load {target}: the file defines no {name!r}")
    return names[name]


@lru_cache(maxsize=64)
def _run_file(path: Path, content: bytes) -> dict[str, Any]:
    """Runs once for each `content`. The file can import its neighbours, which come last and so hide nothing."""
    _loading.append(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        return runpy.run_path(str(path))
    finally:
        _loading.pop()


def refuse_while_loading(action: str) -> None:
    """A script that defines a world and trains on it would otherwise train again whenever its world is named."""
    if _loading:
        raise UsageError(f"{_loading[-1].name} calls {action} as it loads: put that under `if __name__ == '__main__':`")


def name_of(function: Any) -> str:
    """A partial goes by its function's name, and an object by its class's."""
    inner = function.func if isinstance(function, partial) else function
    return getattr(inner, "__name__", type(inner).__name__)


def source_digest(function: Any) -> str:
    """Tells one version of a user's function from another, wherever its file is. What it calls is not included."""
    inner = function.func if isinstance(function, partial) else function
    try:
        source = getsource(inner if hasattr(inner, "__code__") else type(inner))
    except (OSError, TypeError):
        return "unknown"
    return sha256(source.encode()).hexdigest()[:16]
