"""Loading the Python that a user names as `file.py:name` or `module:name`."""

import sys
from contextlib import suppress
from functools import lru_cache, partial
from hashlib import sha256
from inspect import getsource
from pathlib import Path
from pkgutil import resolve_name
from types import FunctionType, ModuleType
from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.packages import SHARED_NAMES
from pyre_sim.paths import expanded

_loading: list[Path] = []


def file_of(target: str) -> str | None:
    """The file in `file.py:name`. None for any other text."""
    source = target.rpartition(":")[0].strip()
    return source if source.lower().endswith(".py") else None


def anchored_target(target: str, folder: Path | None) -> str:
    """With its file made absolute, if that is in `folder`, so that it can be loaded from anywhere."""
    file = file_of(target)
    if folder and file and (path := folder / expanded(file)).exists():
        return f"{path.resolve()}:{target.rpartition(':')[2].strip()}"
    return target


def load_named(target: str, what: str) -> Any:
    """`what` starts the message of any error."""
    name, file = target.rpartition(":")[2].strip(), file_of(target)
    try:
        if file is None:
            return resolve_name(target)
        path = expanded(file).resolve()
        names = _run_file(path, path.read_bytes())
    except (Exception, SystemExit) as error:
        package = target.partition(":")[0]
        hint = f". {package!r} is a package of pyre-rl: write {package}.py:{name}" if package in SHARED_NAMES else ""
        raise UsageError(f"{what}: cannot load {target}: {type(error).__name__}: {error}{hint}") from error
    if name not in names:
        raise UsageError(f"{what}: cannot load {target}: the file defines no {name!r}")
    return names[name]


@lru_cache(maxsize=64)
def _run_file(path: Path, content: bytes) -> dict[str, Any]:
    """Runs once for each `content`. The file can import its neighbours, which come last and so hide nothing."""
    _loading.append(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    # A real module, so that its functions can be pickled for a process pool.
    module = ModuleType(f"_user_file_{sha256(bytes(path) + content).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(content, path, "exec"), vars(module))
        return vars(module)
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


def source_digest(code: Any) -> str:
    """Tells one version of a user's function or object from another, wherever its file is.

    It covers the source, and the plain values that were bound to it. What it calls is not included.
    """
    return sha256(repr(_described(code)).encode()).hexdigest()[:16]


def _described(value: Any, depth: int = 3) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if not depth:
        return None
    parts: list[Any] = []
    if isinstance(value, tuple):
        parts = list(value)
    elif isinstance(value, partial):
        parts = [value.func, *value.args, *(part for pair in sorted(value.keywords.items()) for part in pair)]
    elif isinstance(value, FunctionType):
        with suppress(OSError, ValueError):
            parts = [getsource(value), *(cell.cell_contents for cell in value.__closure__ or ())]
    elif hasattr(value, "__dict__") and not isinstance(value, type | ModuleType):
        members = {name: member for kind in type(value).__mro__[::-1] for name, member in vars(kind).items()}
        own = (members | vars(value)).items()
        parts = [member for name, member in own if not name.startswith("_") or isinstance(member, FunctionType)]
    return [_described(part, depth - 1) for part in parts]
