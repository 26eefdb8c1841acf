"""Where an update's time goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident
from time import perf_counter


class Stopwatch:
    """Charges each moment to the innermost part being timed, or else to the update.

    Other threads' work counts only for as long as this one waits for it.
    """

    def __init__(self, *parts: str) -> None:
        self._parts = ["update"]
        self._seconds = dict.fromkeys((*parts, "update"), 0.0)
        self._since = perf_counter()
        self._thread = get_ident()

    def _charge(self) -> None:
        now = perf_counter()
        self._seconds[self._parts[-1]] += now - self._since
        self._since = now

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        if get_ident() != self._thread:
            yield
            return
        self._charge()
        self._parts.append(part)
        try:
            yield
        finally:
            self._charge()
            self._parts.pop()

    def lap(self) -> dict[str, float]:
        """The seconds of each part since the last lap."""
        self._charge()
        seconds = self._seconds
        self._seconds = dict.fromkeys(self._seconds, 0.0)
        return seconds
