"""From float32 to 16 bits, without losing changes that are smaller than a 16-bit step."""

import torch

DROPPED_BITS = {torch.bfloat16: 16, torch.float16: 13}


def round_stochastically(weight: torch.Tensor, dtype: torch.dtype, seed: int) -> torch.Tensor:
    """Each number goes to one of its two neighbours, with the chances that keep its mean. An exact one stays."""
    if weight.dtype != torch.float32 or dtype not in DROPPED_BITS:
        return weight
    step, bits = 2 ** DROPPED_BITS[dtype], weight.view(torch.int32)
    generator = torch.Generator(weight.device).manual_seed(seed)
    luck = torch.empty_like(bits).random_(step, generator=generator)
    return luck.add_(bits).bitwise_and_(-step).view(torch.float32).to(dtype)
