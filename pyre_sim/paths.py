"""A path as a user wrote it."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` as a shell reads it. `Path.expanduser` raises on a name such as `~draft`, which is nobody's home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
