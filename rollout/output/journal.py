"""Finished work, appended to a file as it is done, so that an interrupted command can go on from there."""

import json
from collections import Counter
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

from rollout.output.display import say

FORMAT_VERSION = 1


def digest(*parts: object) -> str:
    text = json.dumps([FORMAT_VERSION, *parts], sort_keys=True, default=str)
    return blake2b(text.encode(), digest_size=12).hexdigest()


class Journal:
    """A JSON line for each entry. One process holds it, and any of its threads may add to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._earlier: dict[str, Any] = {}
        self._asked: Counter[str] = Counter()
        self._file: BinaryIO | None = None
        self._closed = False
        self._lock = Lock()
        with suppress(FileNotFoundError), path.open("rb") as file:
            for line in file:
                # The work of a line that was cut short is done again.
                with suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    self._earlier[entry["key"]] = entry["value"]
        if self._earlier:
            say(f"Going on from {path}, which holds {len(self._earlier):,} results. Delete it to start afresh.")

    def key(self, *question: object) -> str:
        """A question that is asked again has another key, since it may get another answer."""
        name = digest(*question)
        self._asked[name] += 1
        return f"{name}-{self._asked[name]}"

    def earlier(self, key: str) -> Any:
        """What an interrupted command added under `key`, or None."""
        return self._earlier.pop(key, None)

    def add(self, key: str, value: object) -> None:
        line = json.dumps({"format_version": FORMAT_VERSION, "key": key, "value": value}).encode()
        with self._lock:
            if self._closed:
                return
            try:
                if self._file is None:
                    self._file = self.path.open("ab", buffering=0)
                    say(f"Keeping finished work in {self.path}: if this stops, the same command goes on from there.")
                # The newline comes first, to end a line that was cut short.
                self._file.write(b"\n" + line)
            except OSError as error:
                self._closed = True
                say(f"warning: cannot write {self.path} ({error.strerror}), so an interruption loses later work")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._file:
                self._file.close()
