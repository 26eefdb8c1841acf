"""What vLLM 0.32 needs when it starts on a CPU. None of it has any effect on a GPU."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hiding_llvmlite() -> Iterator[None]:
    """The engine inspects every loaded module, and crashes on this one of Numba's."""
    name = "llvmlite.binding.ffi"
    hidden = {name: sys.modules.pop(name)} if name in sys.modules else {}
    try:
        yield
    finally:
        sys.modules.update(hidden)
