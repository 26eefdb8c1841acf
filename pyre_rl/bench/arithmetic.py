"""The arithmetic that an update cannot do without, and the rate at which this machine can do it."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from rollout.collect import Batch
from rollout.sampling.models import layer_count
from rollout.sampling.prefix_cache import head_size
from rollout.sampling.prefix_tree import Tree

MATRIX_SIDE = {"cpu": 1024, "cuda": 8192}
SECONDS_PER_KERNEL = 1.0


def _best_seconds(multiply: Callable[[], torch.Tensor]) -> float:
    times: list[float] = []
    while sum(times) < SECONDS_PER_KERNEL:
        start = perf_counter()
        # Reading a value waits for a GPU.
        multiply()[0, 0].item()
        times.append(perf_counter() - start)
    return min(times)


def matmul_rate(device: torch.device, dtype: torch.dtype) -> float:
    """Floating-point operations per second: the best single product of large matrices, by torch's fastest kernel."""
    side = MATRIX_SIDE.get(device.type, MATRIX_SIDE["cuda"])
    left, right = torch.randn(2, side, side, device=device, dtype=dtype)
    kernels = [lambda: left @ right]
    if device.type == "cpu" and dtype == torch.float32 and torch.backends.mkldnn.is_available():
        # Which of torch's two libraries is faster depends on the CPU.
        kernels.append(lambda: torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], ""))
    return 2 * side**3 / min(map(_best_seconds, kernels))


def necessary_operations(model: Any, batch: Batch) -> int:
    """Of the matrix products in one forward and one backward pass over each distinct start of the batch's rows.

    Sampling adds nothing, since one pass could serve both. Only the blocks above the lowest adapter are
    counted as passing a gradient down, and the last is counted in full.
    """
    answers: list[Any] = [row.answer for row in batch.rows()]
    rows = [(answer.request.prompt_ids, tuple(answer.completion.ids[:-1])) for answer in answers]
    tree = Tree(prompt + written for prompt, written in rows)
    predicting = {node for prompt, written in rows for node in tree.paths[prompt + written][len(prompt) - 1 :]}
    config, head = model.config, model.get_output_embeddings()
    # A query meets a key, and then a value, at each of its ancestors.
    attention = 4 * config.num_attention_heads * head_size(config) * (sum(tree.depths) + len(tree))
    columns = len({token for answer in answers for token in answer.request.allowed_ids}) or len(head.weight)
    total = 2 * 2 * len(predicting) * columns * head.weight.shape[1]
    above_an_adapter = False
    for block in _blocks(model):
        matrices = [part.weight for part in block.modules() if isinstance(part, torch.nn.Linear | Conv1D)]
        trained = sum(matrix.numel() for matrix in matrices if matrix.requires_grad)
        forward = 2 * len(tree) * sum(matrix.numel() for matrix in matrices)
        total += forward + attention + 2 * len(tree) * trained
        if above_an_adapter:
            total += forward + 2 * attention
        above_an_adapter = above_an_adapter or trained > 0
    return total


def _blocks(model: Any) -> torch.nn.ModuleList:
    lists = (part for part in model.modules() if isinstance(part, torch.nn.ModuleList))
    return next(part for part in lists if len(part) == layer_count(model))
