"""A user's rubric on the facts of a step, with what it returns checked."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError
from pyre_sim.world import Facts
from reward.rubric import Rubric
from reward.user_functions import find_function, reads_text

_IS_FOR_TEXT = "A reward on the answer's text takes `completions`, and goes under reward.text"


def user_rubric(name: str, target: str | Rubric) -> Rubric:
    rubric = find_function(target, f"rubric {name!r}")
    if reads_text(rubric):
        raise UsageError(f"rubric {name!r} has TRL's signature, but a rubric is given facts. {_IS_FOR_TEXT}")
    tried = False

    def checked(facts: Facts) -> NDArray[np.float64]:
        nonlocal tried
        if not tried and _takes_facts_for_text(rubric, facts):
            raise UsageError(f"rubric {name!r} treats each step's facts as a string. {_IS_FOR_TEXT}")
        tried = True
        try:
            # A copy, so that a rubric which writes to its facts cannot change another's.
            scores = np.asarray(rubric(facts.copy()), np.float64)
        except Exception as error:
            known = ", ".join(facts.dtype.names or ())
            raise UsageError(f"rubric {name!r} failed: {type(error).__name__}: {error}. Facts: {known}.") from error
        if scores.shape != facts.shape or not np.isfinite(scores).all():
            raise UsageError(f"rubric {name!r} must return one finite number for each row of its facts")
        return scores

    return checked


def _takes_facts_for_text(rubric: Any, facts: Facts) -> bool:
    """`len`, `in` and `str` all work on a NumPy record, so such a mistake would raise nothing by itself."""
    uses: set[str] = set()

    class Record:
        def __getitem__(self, field: Any) -> Any:
            uses.add("field")
            return facts[0][field]

        def __len__(self) -> int:
            uses.add("text")
            return 0

        def __contains__(self, part: object) -> bool:
            return bool(len(self))

        def __str__(self) -> str:
            return " " * len(self)

    # A rubric that works on whole columns fails on a list at once.
    with suppress(Exception):
        rubric([Record()])
    return uses == {"text"}
