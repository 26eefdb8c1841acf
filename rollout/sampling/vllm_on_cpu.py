"""Two things that vLLM 0.32 needs when it starts on a CPU. Neither has any effect on a GPU."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def hiding_llvmlite() -> Iterator[None]:
    """The engine inspects every loaded module, and crashes on this one of Numba's."""
    name = "llvmlite.binding.ffi"
    hidden = {name: sys.modules.pop(name)} if name in sys.modules else {}
    try:
        yield
    finally:
        sys.modules.update(hidden)


@contextmanager
def keeping_weights() -> Iterator[None]:
    """The engine would repack each linear layer and drop its weight, leaving a weight sync nothing to write to."""
    import torch
    from vllm.model_executor.layers import utils

    def use_plain_linear(layer: Any, remove_weight: bool) -> None:
        layer.cpu_linear = torch.nn.functional.linear

    repack, utils.dispatch_cpu_unquantized_gemm = utils.dispatch_cpu_unquantized_gemm, use_plain_linear
    try:
        yield
    finally:
        utils.dispatch_cpu_unquantized_gemm = repack
