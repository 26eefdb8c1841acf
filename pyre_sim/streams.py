"""Streams of episodes. A seed's top bits name its stream, so no two streams share an episode."""

from enum import IntEnum

STREAM_BITS = 50


class Stream(IntEnum):
    """Stream 0 holds the small seeds that people type."""

    TRAINING = 1
    VALIDATION = 2
    EVALUATION = 3
    DATASET = 4
