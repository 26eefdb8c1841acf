"""Three of our packages have names that users give their own files: `reward`, `rollout` and `train`.

Python searches a script's folder first, so such a file would be imported in place of ours.
"""

import symtable
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, NoReturn

SHARED_NAMES = ("reward", "rollout", "train")
_ROOT = Path(__file__).resolve().parents[1]
_claimed: set[str] = set()


class _OurPackages:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(_ROOT)]) if name in _claimed else None


def _is_ours(name: str, file: str | None) -> bool:
    return file is not None and Path(file).resolve() == _ROOT / name / "__init__.py"


def claim(*names: str) -> None:
    """From now on, importing `names` gives ours. What was imported from a user's module before keeps working."""
    for name in names:
        if name in sys.modules and not _is_ours(name, getattr(sys.modules[name], "__file__", None)):
            for module in [module for module in sys.modules if module.partition(".")[0] == name]:
                del sys.modules[module]
    _claimed.update(names)
    if _OurPackages not in sys.meta_path:
        sys.meta_path.insert(0, _OurPackages)


def report_missing(package: str, name: str) -> NoReturn:
    """For a package's `__getattr__`: names the clash, if `name` is in a user's file that the package hides."""
    file = getattr(PathFinder.find_spec(package), "origin", None)
    submodule = PathFinder.find_spec(name, [str(_ROOT / package)])
    if file and file.endswith(".py") and not (_is_ours(package, file) or submodule or name.startswith("_")):
        symbols = symtable.symtable(Path(file).read_text("utf-8-sig", "replace"), file, "exec").get_symbols()
        if any(symbol.get_name() == name and symbol.is_assigned() for symbol in symbols):
            raise ImportError(f"{file} clashes with pyre-rl's package {package!r}: rename it, or import it first")
    raise AttributeError(f"module {package!r} has no attribute {name!r}")
