"""Loading the `serve` extra."""

import sys
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec

from pyre_sim import UsageError

MODULES = ("openenv", "fastapi", "uvicorn", "websockets")
LEAST_OPENENV = (0, 10)
ADVICE = "install the 'serve' extra (scripts/setup serve, or pip install '.[serve]'), in an environment without vLLM"


def load_openenv() -> None:
    """For our own commands: import OpenEnv without its Gradio page, which is slow to load and has telemetry."""
    if missing := [name for name in MODULES if find_spec(name) is None]:
        raise UsageError(f"serving needs {', '.join(missing)}: {ADVICE}")
    # Beside vLLM, pip quietly settles on an old release.
    if tuple(map(int, version("openenv").split(".")[:2])) < LEAST_OPENENV:
        raise UsageError(f"openenv {version('openenv')} is too old: {ADVICE}")
    if "gradio" in sys.modules:
        return
    # OpenEnv does without the page when Gradio cannot be imported.
    sys.modules["gradio"] = None  # type: ignore[assignment]
    try:
        import_module("openenv.core.env_server")
    finally:
        del sys.modules["gradio"]
