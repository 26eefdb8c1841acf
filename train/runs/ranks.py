"""Keeping several processes in step when one of them fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from accelerate.utils import gather_object

from pyre_sim.errors import RunError, UsageError


@contextmanager
def raise_on_all_ranks() -> Iterator[None]:
    """A known failure on any rank is raised on all, so none is left waiting. The block must not gather."""
    failure: Exception | None = None
    try:
        yield
    except (RunError, UsageError) as error:
        failure = error
    for raised in [failure, *gather_object([failure])]:
        if raised:
            raise raised
