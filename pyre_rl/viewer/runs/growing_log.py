"""A file of JSON lines that a trainer appends to, and that a resume writes anew."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import BinaryIO

from pyre_rl.viewer.live import Json

LONGEST_LINE = 16 * 2**20
_COMPARED_BYTES = 4096


class GrowingLog(ABC):
    """Reads each line once. A subclass keeps what it needs of them."""

    def __init__(self) -> None:
        self._stamp: tuple[int, int, int] | None = None
        self._start_again()

    @abstractmethod
    def _forget(self) -> None: ...

    @abstractmethod
    def _take(self, row: Json, offset: int) -> None:
        """Raises ValueError for a row that is not one of this log's."""

    def _start_again(self) -> None:
        self.damaged = 0
        """How many lines could not be read."""
        self._offset = 0
        self._last_bytes = b""
        self._forget()

    def catch_up(self, path: Path | None) -> None:
        """None is a log that is not there, or not yet."""
        if path is None:
            self._stamp = None
            self._start_again()
            return
        status = path.stat()
        before, stamp = self._stamp, (status.st_ino, status.st_size, status.st_mtime_ns)
        if stamp == before:
            return
        with path.open("rb") as file:
            grew = before is not None and before[0] == status.st_ino and before[1] < status.st_size
            # A new file may get the number of the one that it replaced.
            if not (grew and self._bytes_before_offset(file) == self._last_bytes):
                self._start_again()
            self._read_on(file)
            self._last_bytes = self._bytes_before_offset(file)
        self._stamp = stamp

    def _bytes_before_offset(self, file: BinaryIO) -> bytes:
        start = file.seek(max(0, self._offset - _COMPARED_BYTES))
        return file.read(self._offset - start)

    def _read_on(self, file: BinaryIO) -> None:
        file.seek(self._offset)
        while line := file.readline(LONGEST_LINE):
            try:
                if line.strip():
                    self._take(_row(line), self._offset)
            except (ValueError, OverflowError, RecursionError):
                if not line.endswith(b"\n") and len(line) < LONGEST_LINE:
                    # The trainer may be in the middle of it.
                    return
                self.damaged += line.endswith(b"\n")
            self._offset += len(line)


def _row(line: bytes) -> Json:
    if not isinstance(row := json.loads(line), dict):
        raise ValueError("not an object")
    return row


def row_at(file: BinaryIO, offset: int) -> Json:
    file.seek(offset)
    return _row(file.readline(LONGEST_LINE))
