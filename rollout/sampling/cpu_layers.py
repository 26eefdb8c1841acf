"""Linear layers that compute the same as PEFT's and torch's, in less of a CPU's time."""

import ctypes
import platform
from functools import partial
from typing import Any

import torch
from peft.tuners import lora
from torch.nn.utils.parametrize import is_parametrized

from rollout.sampling.adapters import is_plain_lora

FEW_ROWS = 256
"""In float32, rearranging the weights for each product matters only with fewer. In bfloat16 it always does."""
PACKED_BYTES = 2**31
"""The rearranged weights are a second copy, so a larger model goes without."""
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3


def speed_up(model: Any) -> None:
    """Call it once the model's frozen weights have their final values."""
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
            part.forward = partial(_packed_product, part, [])
    for part in model.modules():
        if is_plain_lora(part):
            part.forward = partial(_lora_product, part)


def _keep_freed_memory() -> None:
    """glibc would hand each pass's activations back to the kernel, and the next pass would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)


def _packed_product(layer: torch.nn.Linear, packed: list[torch.Tensor], rows: torch.Tensor) -> torch.Tensor:
    # PEFT's `target_parameters` changes the weight for the length of a call.
    precision = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else rows.dtype
    as_stored = not is_parametrized(layer) and precision == rows.dtype == layer.weight.dtype
    pays = precision == torch.bfloat16 or rows.shape[:-1].numel() <= FEW_ROWS
    # The packed product has no backward pass, which the layers below the adapter do not need.
    differentiated = rows.requires_grad or (layer.bias is not None and layer.bias.requires_grad)
    if differentiated or not (as_stored and pays):
        return torch.nn.functional.linear(rows, layer.weight, layer.bias)
    if not packed:
        packed.append(torch.ops.mkldnn._reorder_linear_weight(layer.weight, FEW_ROWS))
    return torch.ops.mkldnn._linear_pointwise(rows, packed[0], layer.bias, "none", [], "")


def _lora_product(layer: Any, inputs: torch.Tensor) -> torch.Tensor:
    """The adapter's part is added in place, which spares three passes over the output."""
    if layer.disable_adapters or layer.merged:
        return lora.Linear.forward(layer, inputs)
    [name], rows = layer.lora_A, inputs.flatten(0, -2)
    down, up = layer.lora_A[name].weight, layer.lora_B[name].weight
    output = layer.base_layer(rows)
    narrow = torch.nn.functional.linear(rows, down.to(rows.dtype))
    output.addmm_(narrow.to(output.dtype), up.T.to(output.dtype), alpha=layer.scaling[name])
    return output.unflatten(0, inputs.shape[:-1])
