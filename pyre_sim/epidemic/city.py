"""The tasks, the thresholds that rules and texts share, and an episode's record."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Task(NamedTuple):
    max_steps: int
    resources: int
    lag: int
    infection: tuple[float, ...]
    """The starting infection of each district."""


TASKS = {
    "easy": Task(max_steps=10, resources=10, lag=0, infection=(0.06, 0.50)),
    "medium": Task(max_steps=15, resources=8, lag=0, infection=(0.42, 0.10, 0.38, 0.10)),
    "hard": Task(max_steps=15, resources=7, lag=3, infection=(0.20, 0.14, 0.23, 0.11, 0.26, 0.17)),
}
NAMES = ("ash", "bay", "creek", "dock", "elm", "fort")
MOST_DISTRICTS = len(NAMES)
LONGEST_LAG = max(task.lag for task in TASKS.values())

SAFE = 0.20
"""Infection below this is contained."""
CRITICAL = 0.40
"""Infection above this drains the hospital."""
BREACH = 0.10
"""A hospital with no more capacity than this has collapsed."""
TEST_LASTS = 2
"""The days after a test for which it counts as recent."""
DECIMALS = 4

# Every task's record has room for the largest. A district that a task lacks stays at zero in every field.
PERCEIVED = (
    ("districts", np.int32),
    ("max_steps", np.int32),
    ("lag", np.int32),
    ("resources", np.int32),
    ("last_verb", np.uint8),
    ("last_target", np.int32),
    ("refused", np.bool_),
    ("reported", np.float64, MOST_DISTRICTS),
    ("report_age", np.int32, MOST_DISTRICTS),
    ("growth_hint", np.float64, MOST_DISTRICTS),
    ("capacity", np.float64, MOST_DISTRICTS),
    ("density", np.float64, MOST_DISTRICTS),
    ("days_untested", np.int32, MOST_DISTRICTS),
    ("restricted", np.bool_, MOST_DISTRICTS),
    # What was in force on each of the latest days, newest first.
    ("was_allocated", np.bool_, (LONGEST_LAG, MOST_DISTRICTS)),
    ("was_restricted", np.bool_, (LONGEST_LAG, MOST_DISTRICTS)),
)
HIDDEN = (
    ("infection", np.float64, MOST_DISTRICTS),
    ("spread", np.float64, MOST_DISTRICTS),
    ("history", np.float64, (LONGEST_LAG + 1, MOST_DISTRICTS)),  # Infection by days ago.
    # The grader's running totals.
    ("capacity_total", np.float64),
    ("calm_days", np.int32),
    ("spent", np.int32),
    ("well_spent", np.int32),
)


def present(records: Any) -> NDArray[np.bool_]:
    """Which districts the task has, as `[..., district]`."""
    return np.arange(MOST_DISTRICTS) < records["districts"][..., None]


def tested_recently(records: Any) -> NDArray[np.bool_]:
    return present(records) & (records["days_untested"] <= TEST_LASTS)


def days_since_report(records: Any, field: str) -> NDArray[np.int64]:
    """On how many days that a district's report does not yet cover `was_allocated` or `was_restricted` held."""
    uncovered = np.arange(LONGEST_LAG)[:, None] < records["report_age"][..., None, :]
    return (records[field] & uncovered).sum(axis=-2)
