"""What TRL's colocated vLLM engine needs on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from trl.generation import vllm_generation

from rollout.sampling.vllm_on_cpu import hiding_llvmlite

BLOCK_TOKENS = 32
"""The rows of a group share only whole blocks of their prompt. vLLM's default of 128 is longer than many prompts."""


@contextmanager
def _keeping_weights() -> Iterator[None]:
    """The engine would repack each linear layer and drop its weight, leaving a weight sync nothing to write to."""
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
    # The engine would choose bfloat16 even where that is emulated, and several times slower than float32.
    engine = partial(vllm_generation.LLM, dtype=model.dtype, block_size=BLOCK_TOKENS, **options)
    with _keeping_weights(), hiding_llvmlite(), patch.object(vllm_generation, "LLM", engine):
        yield
