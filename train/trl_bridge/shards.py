"""Between a tensor that FSDP has sharded and the whole one. Any other tensor is left as it is."""

from typing import Any

import torch
from torch.distributed.tensor import DTensor, distribute_tensor


def whole(value: Any) -> Any:
    """All ranks must call it together."""
    return value.full_tensor() if isinstance(value, DTensor) else value


def sharded_like(weight: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """Every rank has the whole `value`, and keeps its own part."""
    if not isinstance(weight, DTensor):
        return value
    return distribute_tensor(value, weight.device_mesh, weight.placements, src_data_rank=None)
