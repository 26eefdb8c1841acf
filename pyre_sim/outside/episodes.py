"""A batch of episodes in outside environments. Only so many are open at once, and the rest wait their turn."""

import time
import weakref
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import RunError, UsageError, one_of
from pyre_sim.outside.failures import no_session
from pyre_sim.outside.game import Game, Seen
from pyre_sim.outside.source import ServerFull
from pyre_sim.outside.threads import Worker, close_all
from pyre_sim.records import RecordEpisodes
from pyre_sim.world import Actions, Ending, Facts, Memory, Rows, Style, View, as_actions

if TYPE_CHECKING:
    from pyre_sim.outside.world import OutsideWorld

RECORD = np.dtype([("seed", np.int64), ("steps", np.int32), ("ending", np.uint8), ("failed", np.bool_)])
_FACTS = np.dtype([("reward", np.float64), ("ending", np.uint8)])
_BROKEN = Seen("(The environment failed.)", (), 0.0, Ending.TIMEOUT)


def _close_left(workers: dict[int, Worker], timeout: float) -> None:
    close_all([workers.pop(row) for row in list(workers)], timeout)


class OutsideEpisodes(RecordEpisodes):
    """An episode whose reset failed still takes one step, which ends it, so that every episode has a step."""

    def __init__(self, world: "OutsideWorld", states: NDArray[Any]) -> None:
        self._world = world
        self.states = states
        self._workers: dict[int, Worker] = {}
        self._seen: dict[int, Seen] = {}
        """Of each episode that has begun."""
        self._texts: dict[int, list[str]] = {}
        self._failures_at_start: dict[int, int] = {}
        self._room = world.settings.concurrency
        weakref.finalize(self, _close_left, self._workers, world.settings.timeout)

    @property
    def failed(self) -> NDArray[np.bool_]:
        return self.states["failed"]

    def running(self) -> Rows:
        """Those that are open. It is empty only when all have ended."""
        unended = super().running().tolist()
        waiting = [row for row in unended if row not in self._seen]
        free = self._room - (len(unended) - len(waiting))
        self._begin(waiting[: max(free, 0)], all_needed=False)
        return np.array([row for row in unended if row in self._seen], np.int64)

    def step(self, rows: Rows, actions: Actions) -> Facts:
        rows, actions, world = self._checked(rows), as_actions(actions), self._world
        self._check_step(rows, actions)
        texts = dict(zip(rows.tolist(), map(world.action_text, actions.tolist()), strict=True))
        self._begin(list(texts))
        live = {row: self._workers[row] for row in texts if row in self._workers}
        last = self.steps + 1 >= world.settings.max_steps
        jobs = [(worker, partial(worker.game.step, texts[row], bool(last[row]))) for row, worker in live.items()]
        results = dict(zip(live, world.call("step", jobs), strict=True))
        self.steps[rows] += 1
        facts = np.zeros(len(rows), _FACTS)
        for index, row in enumerate(texts):
            seen = self._take(row, results.get(row, _BROKEN))
            out_of_steps = not seen.ending and self.steps[row] >= world.settings.max_steps
            self.endings[row] = Ending.TIMEOUT if out_of_steps else seen.ending
            facts[index] = seen.reward, self.endings[row]
        ended = rows[self.endings[rows] != Ending.RUNNING].tolist()
        self._close(ended)
        if ended:
            # A server that was full may have more room by now.
            self._room = min(self._room + 1, world.settings.concurrency)
        if not self.failed[ended].all():
            world.failures.record_ending()
        world.failures.check()
        return facts

    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        listed = self._checked(rows).tolist()
        self._begin(listed)
        return [self._world.view(self._seen[row], labelled) for row in listed]

    def observed(self, row: int) -> list[str]:
        return list(self._texts.get(row, ()))

    def scripted(self, policy: str, rows: Rows) -> Actions:
        one_of(policy, self._world.scripted_policies, "policy")
        listed = self._checked(rows).tolist()
        self._begin(listed)
        texts = {
            row: Random(f"{self.seeds[row]} {self.steps[row]}").choice(self._seen[row].legal or [""]) for row in listed
        }
        asked = {row: self._workers[row] for row in listed if self._seen[row].legal is None and row in self._workers}
        drawn = self._world.call("sample", [(worker, worker.game.sample) for worker in asked.values()])
        texts |= {row: text for row, text in zip(asked, drawn, strict=True) if isinstance(text, str)}
        return as_actions([self._world.parse_action(texts[row]) for row in listed])

    def put(self, rows: Rows, others: Self) -> None:
        """An environment cannot be copied, so `others` hand theirs over."""
        if others is self:
            raise UsageError("these episodes cannot be copied")
        super().put(rows, others)
        listed = self._checked(rows).tolist()
        self._close(listed)
        for source, row in enumerate(listed):
            self._seen.pop(row, None)
            self._texts[row] = others.observed(source)
            if source in others._seen:
                self._seen[row] = others._seen[source]
                self._failures_at_start[row] = others._failures_at_start[source]
            if source in others._workers:
                self._workers[row] = others._workers.pop(source)

    def _begin(self, rows: list[int], all_needed: bool = True) -> None:
        """Resets those that have not begun. A full server is waited for only if nothing else can go on."""
        world, pause = self._world, 0.05
        deadline = time.monotonic() + world.settings.session_wait
        while rows := [row for row in dict.fromkeys(rows) if row not in self._seen]:
            if (full := self._try_to_begin(rows)) is None:
                return
            self._room = max(len(self._workers), 1)
            if self._workers and not all_needed:
                return
            if time.monotonic() >= deadline:
                raise RunError(no_session(world.name, full))
            time.sleep(pause)
            rows, pause = rows if all_needed else rows[:1], min(2 * pause, 2.0)

    def _try_to_begin(self, rows: list[int]) -> ServerFull | None:
        world, full = self._world, None
        for row in rows:
            self._workers[row] = Worker(Game(world.make, world.settings), int(self.seeds[row]))
            self._failures_at_start[row] = world.failures.count
        jobs = [(worker, partial(worker.game.reset, worker.seed)) for worker in map(self._workers.__getitem__, rows)]
        for row, result in zip(rows, world.call("reset", jobs), strict=True):
            if isinstance(result, ServerFull):
                full = result
            else:
                self._take(row, result)
        self._close([row for row in rows if row not in self._seen or self.failed[row]])
        world.failures.check()
        return full

    def _take(self, row: int, result: Seen | BaseException) -> Seen:
        if isinstance(result, BaseException):
            self._world.failures.record(result, self._failures_at_start[row])
            self.failed[row], result = True, _BROKEN
        self._seen[row] = result
        self._texts.setdefault(row, []).append(result.text)
        return result

    def _close(self, rows: list[int]) -> None:
        close_all([self._workers.pop(row) for row in rows if row in self._workers], self._world.settings.timeout)
