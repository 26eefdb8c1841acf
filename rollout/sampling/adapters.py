"""The LoRA layers that are simple enough for a shortcut, and merging those into their weights."""

from collections import Counter
from typing import Any

import torch
from peft.tuners import lora


def is_plain_lora(layer: Any) -> bool:
    """One adapter that adds `scaling * B @ A` to a linear layer, and does nothing else."""
    if type(layer) is not lora.Linear or len(layer.lora_A) != 1 or layer.lora_variant:
        return False
    [name] = layer.lora_A
    return layer.lora_B[name].bias is None and isinstance(layer.lora_dropout[name], torch.nn.Identity)


def merge_plain_lora(model: Any) -> None:
    """In float32 alone: in bfloat16, merging would round the adapter's small changes away."""
    if model.dtype != torch.float32:
        return
    # A head may be tied to the embeddings, and replicated layers share their weights.
    users = Counter(weight.data_ptr() for _, weight in model.named_parameters(remove_duplicate=False))
    for name, layer in list(model.named_modules()):
        if is_plain_lora(layer) and users[layer.base_layer.weight.data_ptr()] == 1:
            layer.merge()
            model.set_submodule(name, layer.base_layer)
