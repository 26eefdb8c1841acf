"""The most that one command may ask for, each far above real use. docs/limits.md states them."""

from pyre_sim.errors import UsageError

MAX_EPISODES = 1_000_000
"""Per difficulty, in an evaluation, which keeps every episode's figures in memory."""
MAX_DATASET_EPISODES = 10_000_000
"""Per difficulty."""
MAX_WORKERS = 1024
"""Processes that write one dataset."""
MAX_ENVS = 65_536
"""In one of Gymnasium's vector environments."""
MAX_BATCH_EPISODES = 1_048_576
MAX_BATCH_GIB = 4
"""Of episodes that are played side by side."""
MAX_FUTURES = 256
MAX_FUTURES_OF_LARGE_MAP = 64
"""A fork of a large scenario is seven times the size of a built-in building's."""
MAX_PLACEMENTS = 1024
"""That an adversary chooses among, for one start."""


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UsageError(f"{count:,} {what} are over the limit of {limit:,}")


def check_batch(episodes: int, bytes_each: int) -> None:
    limit = min(MAX_BATCH_EPISODES, MAX_BATCH_GIB * 2**30 // bytes_each)
    check_limit(episodes, limit, "episodes side by side")
