"""Counting the episodes that an environment loses, and stopping when that goes on."""

import sys

from pyre_sim.errors import RunError, plain_text
from pyre_sim.outside.game import Nonsense
from pyre_sim.outside.threads import Hung


def cause_of(error: BaseException) -> str:
    cause = str(error) if isinstance(error, Nonsense | Hung) else f"{type(error).__name__}: {error}"
    return plain_text(cause[:1000])


def no_session(world_name: str, refusal: Exception) -> str:
    return f"{world_name} had no free session within environment.session_wait: {plain_text(str(refusal)[:200])}"


class Failures:
    """One outage ends every open episode. So a run of failures counts only those that began after its first."""

    def __init__(self, world_name: str, limit: int) -> None:
        self._world_name = world_name
        self._limit = limit
        self.count = 0
        self._before_run = self._in_a_row = 0
        self._cause = ""

    def record(self, error: BaseException, count_at_start: int) -> None:
        """`count_at_start` is what `count` was when the episode began."""
        self._cause = cause_of(error)
        if not self.count:
            print(
                f"warning: an episode of {self._world_name} failed: {self._cause}. Failed episodes are counted and "
                "left out; this is the only warning.",
                file=sys.stderr,
            )
        if not self._in_a_row:
            self._before_run = self.count
        if not self._in_a_row or count_at_start > self._before_run:
            self._in_a_row += 1
        self.count += 1

    def record_ending(self) -> None:
        self._in_a_row = 0

    def check(self) -> None:
        if self._in_a_row >= self._limit:
            failed, self._in_a_row = self.count - self._before_run, 0
            raise RunError(
                f"the environment {self._world_name} keeps failing: {failed} episodes in a row "
                f"(environment.max_failures is {self._limit}). The last cause: {self._cause}"
            )
