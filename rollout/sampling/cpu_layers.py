"""Linear layers that compute the same as torch's, in less of a CPU's time."""

import ctypes
import platform
from functools import partial
from typing import Any

import torch
from torch.nn.utils.parametrize import is_parametrized

from rollout.sampling.lora_layers import fuse_lora

FEW_ROWS = 256
"""In float32, rearranging the weights for each product matters only with fewer. In bfloat16 it always does."""
PACKED_BYTES = 2**31
"""The rearranged weights are a second copy, so a larger model goes without."""
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3


def speed_up(model: Any) -> None:
    """Call it once the model's frozen weights have their final values."""
    fuse_lora(model)
    if model.device.type != "cpu":
        return
    _keep_freed_memory()
    head = model.get_output_embeddings()
    plain = [part for part in model.modules() if type(part) is torch.nn.Linear and part is not head]
    frozen = [part for part in plain if not part.weight.requires_grad]
    native = model.dtype == torch.float32 or (model.dtype == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported())
    packable = torch.backends.mkldnn.is_available() and native
    if packable and sum(part.weight.nbytes for part in frozen) <= PACKED_BYTES:
        for part in frozen:
            part.packed_product = partial(_packed_product, part, [])
            part.forward = partial(_forward, part)


def _keep_freed_memory() -> None:
    """glibc would hand each pass's activations back to the kernel, and the next pass would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)


def _forward(layer: Any, rows: torch.Tensor) -> torch.Tensor:
    output = layer.packed_product(rows)
    return torch.nn.functional.linear(rows, layer.weight, layer.bias) if output is None else output


def _packed_product(
    layer: torch.nn.Linear, packed: list[torch.Tensor], rows: torch.Tensor, term: torch.Tensor | None = None
) -> torch.Tensor | None:
    """The layer's output, plus any `term`. None where torch's own product is needed, or no slower."""
    # PEFT's `target_parameters` changes the weight for the length of a call.
    precision = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else rows.dtype
    as_stored = not is_parametrized(layer) and precision == rows.dtype == layer.weight.dtype
    pays = precision == torch.bfloat16 or rows.shape[:-1].numel() <= FEW_ROWS
    # The packed product has no backward pass, which the layers below the adapter do not need.
    differentiated = any(part is not None and part.requires_grad for part in (rows, layer.bias, term))
    if differentiated or not (as_stored and pays):
        return None
    if not packed:
        packed.append(torch.ops.mkldnn._reorder_linear_weight(layer.weight, FEW_ROWS))
    if term is None:
        return torch.ops.mkldnn._linear_pointwise(rows, packed[0], layer.bias, "none", [], "")
    return torch.ops.mkldnn._linear_pointwise.binary(rows, term, packed[0], layer.bias, "add")
