"""The episodes that two files share, and those on which they disagree."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pyre_rl.viewer.recording import Entry

Outcome = Literal["disagree", "won-lost", "lost-won", "won-won", "lost-lost", "unpaired"]
"""The first file's result, and then the second's. `disagree` is `won-lost` or `lost-won`."""


class Pairs:
    """Pairs each of the first file's episodes with the one of the same world, seed and difficulty in the second."""

    def __init__(self, first: Sequence[Entry], second: Sequence[Entry]) -> None:
        numbers = {_start(entry): number for number, entry in reversed(list(enumerate(second)))}
        self.partners = [numbers.get(_start(entry)) for entry in first]
        others = [None if number is None else second[number] for number in self.partners]
        self._outcomes = list(map(_outcome, first, others))

    def has(self, number: int, outcome: Outcome) -> bool:
        return self._outcomes[number] in (("won-lost", "lost-won") if outcome == "disagree" else (outcome,))

    def counts(self, numbers: Sequence[int]) -> dict[str, int]:
        counts = Counter(self._outcomes[number] for number in numbers)
        return {**counts, "disagree": counts["won-lost"] + counts["lost-won"]}


def _start(entry: Entry) -> tuple[str, int, str]:
    return entry.world, entry.seed, entry.difficulty


def _outcome(entry: Entry, other: Entry | None) -> str:
    # An environment's failure says nothing of the policy.
    if other is None or "failed" in (entry.ending, other.ending):
        return "unpaired"
    return "-".join("won" if each.ending == "success" else "lost" for each in (entry, other))
