"""One page of a long list of numbered items."""

from collections.abc import Sequence

from pyre_rl.viewer.limits import EPISODES_PER_PAGE
from pyre_rl.viewer.live import Json


def page_of(numbers: Sequence[int], start: int, wanted: int | None) -> tuple[Sequence[int], Json]:
    """The page that has `wanted`, or else that from `start`; and its place in the list, with the item to show."""
    chosen = start
    if wanted in numbers:
        chosen = numbers.index(wanted)
        start = chosen - chosen % EPISODES_PER_PAGE

    def at(index: int) -> int | None:
        return numbers[index] if 0 <= index < len(numbers) else None

    place = {"total": len(numbers), "size": EPISODES_PER_PAGE, "start": start}
    place_of_item = {"chosen": at(chosen), "previous": at(chosen - 1), "next": at(chosen + 1)}
    return numbers[start : start + EPISODES_PER_PAGE], place | place_of_item
