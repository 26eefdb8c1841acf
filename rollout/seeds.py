"""Streams of episodes. A seed's top bits name its stream, so no two streams share an episode."""

from collections.abc import Iterable
from enum import IntEnum
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from pyre_sim.limits import MAX_EPISODES, check_limit

STREAM_BITS = 50


class Stream(IntEnum):
    """Stream 0 holds the small seeds that people type."""

    TRAINING = 1
    VALIDATION = 2
    EVALUATION = 3
    DATASET = 4


def hashed(*parts: object) -> int:
    """63 bits that depend on `parts` alone, in any process."""
    return int.from_bytes(blake2b(" ".join(map(str, parts)).encode(), digest_size=8).digest()) >> 1


def episode_seeds(stream: Stream, seed: int, indices: Iterable[int]) -> NDArray[np.int64]:
    """Consecutive seeds from a start that `seed` picks, so distinct indices never collide."""
    if isinstance(indices, range):
        check_limit(indices.stop - indices.start, MAX_EPISODES, "episodes")
    start = hashed(seed)
    return np.array([stream << STREAM_BITS | (start + index) % 2**STREAM_BITS for index in indices], np.int64)
