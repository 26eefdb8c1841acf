"""What vLLM 0.32 needs when it starts on a CPU. None of it has any effect on a GPU."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

BLOCK_TOKENS = 32
"""The rows of a group share only whole blocks of their prompt. vLLM's default of 128 is longer than many prompts."""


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


@contextmanager
def colocating_on_cpu(model: Any, **options: Any) -> Iterator[None]:
    """Around the making of a TRL trainer, which passes no options on to its engine."""
    from trl.generation import vllm_generation

    # The engine would choose bfloat16 even where that is emulated, and several times slower than float32.
    engine = partial(vllm_generation.LLM, dtype=model.dtype, block_size=BLOCK_TOKENS, **options)
    with keeping_weights(), hiding_llvmlite(), patch.object(vllm_generation, "LLM", engine):
        yield
