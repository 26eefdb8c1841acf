"""Writes that leave the old content or the new, whenever the process dies."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyre_sim.errors import RunError, UsageError

PARTIAL = ".partial"


def flush(path: Path) -> None:
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def writing(target: Path) -> Iterator[None]:
    # Safetensors and torch report a full disk with errors of their own.
    try:
        yield
    except Exception as error:
        if isinstance(error, RunError | UsageError):
            raise
        raise RunError(f"cannot write {target}: {error}. Is the disk full? What was saved before is whole.") from error


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path to write a file or folder at, which then takes the target's place.

    A folder that exists has its files replaced one by one, since no portable call swaps two folders.
    """
    staged = target.with_name(f".{target.name}{PARTIAL}")
    with writing(target):
        remove(staged)
        try:
            yield staged
            for path in [*staged.rglob("*"), staged]:
                flush(path)
            if target.is_dir():
                for path in sorted(staged.iterdir()):
                    path.replace(target / path.name)
            else:
                staged.replace(target)
            flush(target.parent)
        finally:
            remove(staged)


def write_text(target: Path, text: str) -> None:
    with replacing(target) as staged:
        staged.write_text(text, encoding="utf-8")


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    """Of a log that is appended to. A last line without its newline was cut short, and does not count."""
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]
