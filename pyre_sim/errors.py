"""Errors whose message is all that a user needs."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

LONGEST_LISTING = 16


class UsageError(ValueError):
    """Bad input. The command line prints the message without a traceback and exits with status 2."""

    status = 2


class RunError(RuntimeError):
    """Work that had to stop for a known cause. Printed without a traceback."""

    status = 1


class Diverged(RunError):
    """A model whose numbers or answers have gone bad."""


def plain_text(text: str) -> str:
    """With control characters spelt out, so that another's text cannot drive a terminal."""
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)


def suggest(given: object, valid: Iterable[str]) -> str:
    """A sentence that names the valid value nearest to `given`, and the others if they are few."""
    names = list(valid)
    spellings = {name.lower(): name for name in names}
    nearest = get_close_matches(str(given).lower()[:100], spellings, n=1, cutoff=0)
    listing = f" Valid: {', '.join(names)}." if 1 < len(names) <= LONGEST_LISTING else ""
    return f"Did you mean {spellings[nearest[0]]!r}?{listing}" if nearest else ""


def one_of(given: object, valid: Iterable[str], what: str) -> str:
    """The member of `valid` that `given` spells, in any letter case."""
    names = list(valid)
    for name in names:
        if name.lower() == str(given).strip().lower():
            return name
    raise UsageError(f"unknown {what} {given!r}. {suggest(given, names)}")


@contextmanager
def exit_on_mistake() -> Iterator[None]:
    """For a command's entry point: turns the errors above, and Ctrl-C, into a message and an exit status."""
    try:
        yield
    except (UsageError, RunError) as error:
        print(f"pyre-rl: error: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(error.status)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
