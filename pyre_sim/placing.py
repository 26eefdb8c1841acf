"""An optional capability of a world: an adversary may choose where its hazard starts.

A start has many placements, numbered from 1, which differ in that alone. `hard/7` names the seventh of a `hard` start,
so a seed, a name and actions still decide an episode.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError
from pyre_sim.limits import MAX_PLACEMENTS
from pyre_sim.world import Episodes, World

MARK = "/"
"""No scenario's name holds it, since that is the name of a file."""
OWN_PLACEMENT = 0
"""The one that the world draws when it is left alone."""


def placed(difficulty: str, number: int) -> str:
    return difficulty if number == OWN_PLACEMENT else f"{difficulty}{MARK}{number}"


def split_placed(name: str) -> tuple[str, int]:
    """The difficulty and the placement that `placed` made this name of."""
    difficulty, mark, number = name.partition(MARK)
    if not mark:
        return name, OWN_PLACEMENT
    if not (number.isdecimal() and len(number) < 10 and 1 <= int(number) <= MAX_PLACEMENTS):
        raise UsageError(f"in the difficulty {name!r:.80}, the placement must be a number from 1 to {MAX_PLACEMENTS}")
    return difficulty, int(number)


class Candidates(NamedTuple):
    """Privileged: both parts read the true state."""

    features: NDArray[np.float64]
    """As `[start, placement, feature]`, each from -1 to 1."""
    survivable: NDArray[np.bool_]
    """As `[start, placement]`: whether the world's oracle succeeds, with the luck that the episode will have."""


class Placements(ABC):
    feature_count: int

    @abstractmethod
    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> Episodes:
        """As the world's `reset`, but a difficulty may name a placement."""

    @abstractmethod
    def candidates(self, seeds: Sequence[int], difficulties: Sequence[str], count: int) -> Candidates:
        """Placements 1 to `count` of each start."""

    @abstractmethod
    def features(self, seeds: Sequence[int], names: Sequence[str]) -> NDArray[np.float64]:
        """Of one placement of each start, which its name gives, as `[start, feature]`."""


@runtime_checkable
class Placeable(Protocol):
    def placements(self) -> Placements | None: ...


def placements_of(world: World, purpose: str) -> Placements:
    placements = world.placements() if isinstance(world, Placeable) else None
    if placements is None:
        raise UsageError(
            f"the world {world.name!r} cannot have its first fires placed here, which {purpose} needs. "
            "Only 'pyre' can: not in a mix, not on a --server, and not in a scenario that draws its fires with *"
        )
    return placements
