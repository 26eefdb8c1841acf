"""Writes that leave the old content or the new, whenever the process dies, and that have one writer."""

import errno
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pyre_sim.errors import RunError, UsageError

PARTIAL = ".partial"
_NO_ROOM = (
    *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)),
    # Torch's words for a write that was cut short. It hides the system's.
    "file write failed",
    "iostream error",
)


class Busy(UsageError):
    """Another process has claimed the path."""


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
def claimed(target: Path, lock_file: Path | None = None, *, wait: bool = False) -> Iterator[None]:
    """Holds a file's or folder's path against other writers. Check what is at the path inside the block.

    The lock is a hidden file beside the target, unless `lock_file` is given. The system frees it if the process dies.
    The file goes when the block ends, and so do any folders that were made for it and are still empty.
    A path that is held already raises `Busy`, unless `wait` is given.
    """
    real = Path(os.path.realpath(target))
    lock_file = lock_file or real.parent / f".{real.name}.lock"
    with ExitStack() as cleanup:
        try:
            for folder in reversed(lock_file.absolute().parents):
                if not folder.exists():
                    folder.mkdir(exist_ok=True)
                    cleanup.callback(_remove_if_empty, folder)
                elif not folder.is_dir():
                    raise UsageError(f"cannot write to {target}: {folder} is a file")
            cleanup.enter_context(FileLock(lock_file, timeout=-1 if wait else 0))
        except Timeout:
            raise Busy(f"another process is writing to {target}") from None
        except OSError as error:
            raise UsageError(f"cannot write to {target}: {error.strerror}") from error
        # While it is still held, so that nobody else has it. Windows removes no open file, but filelock does later.
        if os.name != "nt":
            cleanup.callback(lock_file.unlink, missing_ok=True)
        yield


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _is_out_of_room(error: BaseException | None) -> bool:
    """By its words, since safetensors, Arrow and torch each report a full disk with an error of their own."""
    return error is not None and (any(words in str(error) for words in _NO_ROOM) or _is_out_of_room(error.__context__))


@contextmanager
def writing(target: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, RunError | UsageError):
            raise
        hint = " Is the disk full?" if _is_out_of_room(error) else ""
        raise RunError(f"cannot write {target}: {error}.{hint} What was saved before is whole.") from error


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


def set_aside(path: Path) -> Path:
    """Gives something damaged a name that nothing reads or removes. Returns the new path."""
    names = (f"{path.name}.damaged{number if number > 1 else ''}" for number in count(1))
    with writing(path):
        return path.rename(next(free for free in map(path.with_name, names) if not free.exists()))


def write_text(target: Path, text: str) -> None:
    with replacing(target) as staged:
        staged.write_text(text, encoding="utf-8")


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    """Of a log that is appended to. A last line without its newline was cut short, and does not count."""
    rows = []
    for number, line in enumerate((path.read_bytes() if path.exists() else b"").split(b"\n")[:-1], 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
            if rows and not isinstance(rows[-1], dict):
                raise ValueError("it is no JSON object")
        except ValueError as error:
            raise UsageError(f"line {number} of {path} is damaged: {error}") from error
    return rows
