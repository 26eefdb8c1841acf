"""Keeping several processes in step when one of them fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from traceback import format_exc

from accelerate.utils import gather_object

from pyre_sim.errors import RunError, UsageError


@contextmanager
def raise_on_all_ranks() -> Iterator[None]:
    """A failure on any rank is raised on all, so none is left waiting. The block must not gather."""
    failure: Exception | None = None
    told: Exception | None = None
    try:
        yield
    except (RunError, UsageError) as error:
        failure = told = error
    except Exception as error:
        # As text, since an error of a user's own may not survive pickling.
        failure, told = error, RunError(f"a process failed:\n{format_exc().rstrip()}")
    others = gather_object([told])
    for raised in [failure if len(others) == 1 else told, *others]:
        if raised:
            raise raised
