"""What the peers need to run at their best on a CPU, where TRL has no option for it."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

from rollout.sampling.cpu_layers import M_TRIM_THRESHOLD
from rollout.sampling.prefix_cache import bytes_per_node
from train.trl_bridge.engine_on_cpu import BLOCK_TOKENS

M_MMAP_MAX = -4
DEFAULT_MMAP_MAX = 65536


@contextmanager
def reusing_large_blocks() -> Iterator[None]:
    """Our side's allocator setting covers blocks of up to 32 MiB, and TRL's tiles of logits are several times that.

    glibc would map each one afresh, and the page faults would double the time of TRL's loss.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    libc.mallopt(M_MMAP_MAX, 0)
    try:
        yield
    finally:
        libc.mallopt(M_MMAP_MAX, DEFAULT_MMAP_MAX)


def cache_bytes(model: Any, rows: int, row_tokens: int) -> int:
    """For a vLLM engine that samples `rows` rows at once.

    It would take a share of the machine's memory, less what this process holds, which may leave nothing.
    """
    # vLLM keeps one block for itself.
    blocks = rows * ceil(row_tokens / BLOCK_TOKENS) + 1
    return blocks * BLOCK_TOKENS * bytes_per_node(model.config.get_text_config(), model.dtype)
