"""A LoRA layer that rounds once, and passes over its output less often than PEFT's."""

from functools import partial
from typing import Any

import torch
from peft.tuners import lora
from torch.nn.functional import linear

from rollout.sampling.adapters import is_plain_lora


def fuse_lora(model: Any) -> None:
    for part in model.modules():
        if is_plain_lora(part):
            part.forward = partial(_lora_product, part)


def _lora_product(layer: Any, inputs: torch.Tensor) -> torch.Tensor:
    [name], base, rows = layer.lora_A, layer.base_layer, inputs.flatten(0, -2)
    down, up = layer.lora_A[name].weight, layer.lora_B[name].weight
    # FSDP may have wrapped a matrix by itself, and then gathers it only when its own module is called.
    whole = all(type(weight) is torch.nn.Parameter for weight in (down, up, base.weight))
    if layer.disable_adapters or layer.merged or not whole:
        return lora.Linear.forward(layer, inputs)
    narrow = linear(rows, down.to(rows.dtype))
    if narrow.dtype == torch.float32 or type(base) is not torch.nn.Linear:
        output = base(rows)
        output.addmm_(narrow.to(output.dtype), up.T.to(output.dtype), alpha=layer.scaling[name])
    else:
        # Added to an output that is rounded to 16 bits already, a young adapter's small term would change nothing.
        output = _product_plus(base, rows, linear(narrow * layer.scaling[name], up.to(narrow.dtype)))
    return output.unflatten(0, inputs.shape[:-1])


def _product_plus(base: torch.nn.Linear, rows: torch.Tensor, term: torch.Tensor) -> torch.Tensor:
    """The term joins the product's sum while that is still in float32."""
    if (packed := getattr(base, "packed_product", None)) and (output := packed(rows, term)) is not None:
        return output
    term.addmm_(rows.to(term.dtype), base.weight.T.to(term.dtype))
    return term if base.bias is None else term + base.bias.to(term.dtype)
