"""Whether this machine has a GPU that works, and if not, why."""

import os
import warnings
from ctypes import CDLL

import torch

from pyre_sim.errors import UsageError


def _has_driver() -> bool:
    try:
        CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _start_cuda() -> None:
    """A GPU that is listed can still be busy, or too old for this build of torch, so this runs a kernel."""
    local_rank = int(os.environ.get("LOCAL_RANK", 0))
    with warnings.catch_warnings():
        # The error says the same.
        warnings.filterwarnings("ignore", "CUDA initialization")
        torch.cuda.init()
    torch.ones(1, device=f"cuda:{local_rank % torch.cuda.device_count()}").sum().item()


def gpu_problem() -> str | None:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} is a build without CUDA"
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None and visible.strip() in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES is {visible.strip() or 'empty'}, which hides every GPU"
    try:
        _start_cuda()
    except RuntimeError as error:
        if not (torch.version.hip or _has_driver()):
            return "this machine has no NVIDIA driver"
        return f"CUDA cannot start ({str(error).strip().splitlines()[0]})"
    return None


def require_gpu() -> None:
    if problem := gpu_problem():
        raise UsageError(
            f"this config needs a GPU (trainer.use_cpu is false), but {problem}. "
            "To train on the CPU instead, add --set trainer.use_cpu=true"
        )
