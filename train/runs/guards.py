"""What stops a run, or warns about it: signals, numbers that are not finite, flat groups and collapse."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from math import isfinite
from statistics import fmean
from types import FrameType
from typing import Any

from pyre_sim.errors import Diverged, RunError
from train.config.schema import GuardSettings


class Interrupted(RunError):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.status = 128 + number

    def __str__(self) -> str:
        return f"stopped by {signal.Signals(self.args[0]).name}"


class Signals:
    """Turns Ctrl-C and SIGTERM into a request, which the run honours where its state is whole."""

    def __init__(self) -> None:
        self._received: int | None = None

    def _note(self, number: int, _: FrameType | None) -> None:
        if number == self._received == signal.SIGINT:
            raise KeyboardInterrupt
        self._received = number

    def check(self) -> None:
        if self._received:
            raise Interrupted(self._received)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        previous = {number: signal.signal(number, self._note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


class Guards:
    """Reads each update's metrics, which are the same on every rank."""

    def __init__(self, settings: GuardSettings, warn: Callable[[str], object]) -> None:
        self._settings, self._warn = settings, warn
        self._flat: deque[float] = deque(maxlen=settings.window)
        self._unreadable: deque[float] = deque(maxlen=settings.window)
        self._lowest_unreadable = 1.0

    def check(self, row: Mapping[str, Any]) -> None:
        window = self._settings.window
        if not (isfinite(row["loss"]) and isfinite(row["grad_norm"] or 0)):
            raise Diverged(f"the loss or its gradient is not finite at update {row['step']}")
        # An update that reuses the rows of the one before has sampled nothing.
        if "flat_group_share" not in row:
            return
        self._flat.append(row["flat_group_share"])
        if len(self._flat) == window and fmean(self._flat) >= self._settings.flat_share:
            self._warn(
                f"warning: {fmean(self._flat):.0%} of the groups in the last {window} updates were flat, and teach "
                "nothing. Raise trainer.entropy_coef or trainer.temperature, or check the reward."
            )
            self._flat.clear()
        self._unreadable.append(row["unreadable_share"])
        if len(self._unreadable) == window:
            share = fmean(self._unreadable)
            self._lowest_unreadable = min(self._lowest_unreadable, share)
            if share - self._lowest_unreadable >= self._settings.unreadable_rise:
                raise Diverged(
                    f"unreadable answers surged from {self._lowest_unreadable:.0%} to {share:.0%} by update "
                    f"{row['step']}. The earlier checkpoints and the best adapter are kept"
                )

    def state(self) -> dict[str, Any]:
        return {"unreadable": list(self._unreadable), "lowest_unreadable": self._lowest_unreadable}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._unreadable.extend(state["unreadable"])
        self._lowest_unreadable = state["lowest_unreadable"]
