"""Writing text in kernels. Python would take longer to look up a prompt's phrases than a kernel takes to spell them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import carray, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from pyre_sim.compiled import shared

Page = Any
"""One record of `_PAGE`."""

END = "\0"
"""Follows each text on a page."""
LONGEST_TEXT = 8192
"""Kernels check no bounds. A narrative that lists every possible exit and door takes under 6,000 letters."""
TEXTS_PER_PAGE = 128

_PAGE = np.dtype([("length", "i8"), ("letters", "u1", (TEXTS_PER_PAGE * LONGEST_TEXT,))])
_ZERO = ord("0")


def _add_text(page: Page, text: Any) -> None:
    letters, start = carray(text._data, len(text), np.uint8), np.uint64(page.length)
    for index in range(np.uint64(len(text))):
        page.letters[start + index] = letters[index]
    page.length += len(text)


def _add_number(page: Page, number: int) -> None:
    unit = 1
    while unit <= number // 10:
        unit *= 10
    while unit:
        page.letters[page.length] = _ZERO + number // unit % 10
        page.length += 1
        unit //= 10


@intrinsic
def say(_: Any, page: Any, *parts: Any) -> Any:
    """`say(page, "door_", 3)` adds each part in turn: ASCII strings, and whole numbers from 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for kind, part in zip(parts, cgutils.unpack_tuple(builder, arguments[1]), strict=True):
            add, taken = (_add_number, types.int64) if kind in types.integer_domain else (_add_text, types.unicode_type)
            given = [arguments[0], context.cast(builder, part, kind, taken)]
            context.compile_internal(builder, add, types.void(page, taken), given)

    return types.void(page, types.StarArgTuple(parts)), emit


@shared
def next_item(page: Page, start: int, opening: str, separator: str) -> None:
    """Leads into an item of the list that began when the page had the length `start`."""
    say(page, opening if page.length == start else separator)


@shared
def end_list(page: Page, start: int, closing: str) -> None:
    """A list with no items leaves nothing on the page."""
    if page.length > start:
        say(page, closing)


def written(write_all: Callable[..., None], arrays: tuple[NDArray[Any], ...], *settings: Any) -> list[str]:
    """A text for each row of `arrays`, from the kernel `write_all(page, *arrays, *settings)`."""
    page, texts = np.empty(1, _PAGE), []
    for first in range(0, len(arrays[0]), TEXTS_PER_PAGE):
        page["length"] = 0
        write_all(page, *(rows[first : first + TEXTS_PER_PAGE] for rows in arrays), *settings)
        texts += str(page["letters"][0, : page["length"][0]].data, "ascii").split(END)[:-1]
    return texts
