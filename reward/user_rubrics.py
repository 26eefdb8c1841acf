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
    """`len`, `in`, `str` and `isinstance` all work on a NumPy record, so such a mistake raises nothing by itself."""
    uses: set[str] = set()

    def as_text(answer: Any) -> Any:
        uses.add("text")
        return answer

    class Record:
        __class__ = property(lambda self: as_text(np.void))

        def __getitem__(self, field: Any) -> Any:
            uses.add("field")
            return facts[0][field]

        def __getattr__(self, name: str) -> Any:
            return as_text(getattr("", name))

        def __len__(self) -> int:
            return as_text(0)

        def __contains__(self, part: object) -> bool:
            return as_text(False)

        def __str__(self) -> str:
            return as_text("")

    class Watched(np.ndarray):
        def __getitem__(self, key: Any) -> Any:
            if isinstance(key, int):
                return [Record() for _ in facts][key]
            uses.add("field")
            return facts[key].copy()

        def __iter__(self) -> Any:
            return (Record() for _ in facts)

    with suppress(Exception):
        rubric(facts.copy().view(Watched))
    return uses == {"text"}
