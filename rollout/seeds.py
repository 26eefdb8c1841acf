"""The seeds of each stream of episodes."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from pyre_sim.limits import MAX_EPISODES, check_limit
from pyre_sim.streams import STREAM_BITS, Stream

__all__ = ["STREAM_BITS", "Stream", "episode_seeds", "hashed"]


def hashed(*parts: object) -> int:
    """63 bits that depend on `parts` alone, in any process."""
    return int.from_bytes(blake2b(" ".join(map(str, parts)).encode(), digest_size=8).digest()) >> 1


def episode_seeds(stream: Stream, seed: int, indices: Iterable[int]) -> NDArray[np.int64]:
    """Consecutive seeds from a start that `seed` picks, so distinct indices never collide."""
    if isinstance(indices, range):
        check_limit(indices.stop - indices.start, MAX_EPISODES, "episodes")
    start = hashed(seed)
    return np.array([stream << STREAM_BITS | (start + index) % 2**STREAM_BITS for index in indices], np.int64)
