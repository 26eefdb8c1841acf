"""Muon (Jordan et al., 2024): the same step in every direction of a matrix's gradient.

Most of a young policy's gradient shifts its labels' biases. AdamW follows that, and is slow to find the faint
directions in which the model learns to read. Torch has a Muon too, but it takes only matrices, and works in bfloat16,
which most CPUs emulate at a tenth of an update's time.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from train.trl_bridge.shards import sharded_like, whole

NEWTON_SCHULZ_STEPS = 5
LINEAR, CUBIC, QUINTIC = 3.4445, -4.775, 2.0315
ADAMW_STEP_SIZE = 0.2
"""The usual root mean square of AdamW's steps, which keeps learning rates on one scale."""


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """With every singular value brought near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = LINEAR * matrix + (CUBIC * gram + QUINTIC * gram @ gram) @ matrix
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, params: Iterable[Any], lr: float, momentum: float, weight_decay: float = 0.0) -> None:
        super().__init__(params, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                average = self.state[weight]["momentum"].lerp_(weight.grad, 1 - group["momentum"])
                # Nesterov's look ahead. A vector counts as a matrix of one column.
                ahead = whole(weight.grad.lerp(average, group["momentum"])).reshape(len(weight), -1)
                size = group["lr"] * ADAMW_STEP_SIZE * max(ahead.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(sharded_like(weight, _orthogonalised(ahead).reshape(weight.shape)), alpha=size)


def use_muon(trainer: Any) -> None:
    trainer.optimizer_cls_and_kwargs = Muon, {"lr": trainer.args.learning_rate, "momentum": trainer.args.adam_beta1}
