"""Episodes kept as an array of records, each with a `seed`, its `steps` and its `ending`."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError, one_of
from pyre_sim.limits import check_batch
from pyre_sim.world import SEED_LIMIT, Actions, Episodes, Rows


def copies(states: NDArray[Any], rows: Rows) -> NDArray[Any]:
    return _as_bytes(states).take(rows, axis=0).reshape(-1).view(states.dtype)


def overwrite(states: NDArray[Any], rows: Rows, others: NDArray[Any]) -> None:
    _as_bytes(states)[rows] = _as_bytes(others)


def _as_bytes(states: NDArray[Any]) -> NDArray[np.uint8]:
    """NumPy copies records a field at a time, but rows of bytes in one move."""
    return states.view(np.uint8).reshape(len(states), states.itemsize)


def _whole_numbers_below(limit: int, numbers: NDArray[Any]) -> bool:
    """A cast would quietly turn a fraction, or a mask, into other numbers."""
    if numbers.ndim != 1:
        return False
    return not len(numbers) or (numbers.dtype.kind in "iu" and 0 <= numbers.min() <= numbers.max() < limit)


def seeded(seeds: Sequence[int] | NDArray[np.int64], record: np.dtype[Any]) -> NDArray[Any]:
    """Records that are zero but for their seeds."""
    check_batch(len(seeds), record.itemsize)
    if not _whole_numbers_below(SEED_LIMIT, np.asarray(seeds)):
        raise UsageError(f"a seed must be a whole number from 0 to {SEED_LIMIT - 1}")
    states = np.zeros(len(seeds), record)
    states["seed"] = seeds
    return states


def by_difficulty(difficulty: str | Sequence[str], count: int, names: Sequence[str]) -> Iterator[tuple[str, Rows]]:
    """Each of `names` that `difficulty` spells, with the rows that it is for."""
    wanted = np.broadcast_to(difficulty, count)
    for spelling in np.unique(difficulty).tolist():
        yield one_of(spelling, names, "difficulty"), np.flatnonzero(wanted == spelling)


class RecordEpisodes(Episodes):
    states: NDArray[Any]

    @property
    def seeds(self) -> NDArray[np.int64]:
        return self.states["seed"]

    @property
    def steps(self) -> NDArray[np.int32]:
        return self.states["steps"]

    @property
    def endings(self) -> NDArray[np.uint8]:
        return self.states["ending"]

    @property
    def bytes_each(self) -> int:
        return self.states.itemsize

    def _checked(self, rows: Rows) -> Rows:
        """Kernels check no bounds."""
        rows = np.asarray(rows)
        if not _whole_numbers_below(len(self.states), rows):
            raise UsageError(f"rows must be a list of positions from 0 to {len(self.states) - 1}")
        return np.ascontiguousarray(rows, np.int64)

    def _check_step(self, rows: Rows, actions: Actions) -> None:
        if actions.shape != rows.shape or actions.min(initial=0) < 0:
            raise UsageError(f"a step takes one action code for each of its {len(rows)} rows")
        if np.bincount(rows).max(initial=0) > 1:
            raise UsageError("a step may name each row only once")
        if self.endings[rows].any():
            raise UsageError("the episode has ended: reset it before the next step")

    def put(self, rows: Rows, others: Self) -> None:
        rows = self._checked(rows)
        if len(rows) != len(others):
            raise UsageError(f"put takes one episode for each of its {len(rows)} rows, not {len(others)}")
        overwrite(self.states, rows, others.states)
