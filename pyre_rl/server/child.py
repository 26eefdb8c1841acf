"""`pyre-rl serve` in a process of its own."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO

from pyre_sim.errors import RunError

ANNOUNCEMENT = "Serving at "
"""Starts the line that a server prints once its port is open."""
SECONDS_TO_STOP = 10
SERVER_VARIABLES = ("PYRE_SEED", "PYRE_MAX_STEPS", "PYRE_WORLD", "WILDFIRE_")


@contextmanager
def child_server(
    arguments: Sequence[str] = (), variables: Mapping[str, str] | None = None, log: IO[str] | None = None
) -> Iterator[str]:
    """Yields its URL, on a free port. Of the server's environment variables it sees only those in `variables`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(SERVER_VARIABLES)}
    environment = {**inherited, "PORT": "0", **(variables or {})}
    command = [sys.executable, "-m", "pyre_rl", "serve", *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True) as process:
        try:
            line = next((line for line in process.stdout or () if line.startswith(ANNOUNCEMENT)), None)
            if line is None:
                raise RunError(f"the server stopped with status {process.wait()} before it opened its port")
            yield line.removeprefix(ANNOUNCEMENT).strip()
        finally:
            process.terminate()
            try:
                process.wait(SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:
                process.kill()
