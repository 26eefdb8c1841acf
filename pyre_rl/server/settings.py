"""The server's limits, and the settings that it reads from environment variables."""

import os
import re
from typing import NamedTuple

from pyre_sim import UsageError

MAX_BODY_BYTES = 128 * 1024
"""Of an HTTP request, and of a message to OpenEnv's WebSockets."""
MAX_MESSAGE_BYTES = 1024 * 1024
"""Of a message to any WebSocket."""
MAX_NESTING = 16


class ServerSettings(NamedTuple):
    first_seed: int = 42
    max_sessions: int = 256
    idle_seconds: float = 600.0


def whole_number(text: str, name: str, least: int, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,20}", text.strip()) or not least <= int(text) <= most:
        raise UsageError(f"{name} must be a whole number from {least} to {most}, not {text!r:.80}")
    return int(text)


def from_environment(name: str, default: int, least: int, most: int) -> int:
    """An empty variable counts as unset, which is how Compose passes on one that it lacks."""
    return whole_number(text, name, least, most) if (text := os.environ.get(name)) else default
