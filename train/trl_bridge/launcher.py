"""Checking what `accelerate launch` asks for, which it passes on in the environment."""

import os
from collections.abc import Mapping
from typing import Any

import torch
from accelerate.utils import parse_flag_from_env

from pyre_sim.errors import UsageError

USE_SHIPPED = "Use configs/accelerate/ddp.yaml, or fsdp.yaml for a model too large for one GPU"
SPLITS = {"tp": "tensor", "cp": "context", "sp": "sequence", "dp_replicate": "hybrid sharded"}


def uses_fsdp() -> bool:
    return parse_flag_from_env("ACCELERATE_USE_FSDP")


def check_launcher(options: Mapping[str, Any]) -> None:
    """`options` are the checked `trainer.*`."""
    if parse_flag_from_env("ACCELERATE_USE_DEEPSPEED") or options.get("deepspeed"):
        raise UsageError(
            f"DeepSpeed is not supported: an adapter's optimizer state is too small to shard. {USE_SHIPPED}"
        )
    if parse_flag_from_env("ACCELERATE_USE_MEGATRON_LM"):
        raise UsageError(f"Megatron-LM is not supported. {USE_SHIPPED}")
    for key in ("fsdp", "fsdp_config", "parallelism_config"):
        if options.get(key):
            raise UsageError(f"trainer.{key} is not supported: FSDP is set up by the launcher. {USE_SHIPPED}")
    for key, name in SPLITS.items():
        if int(os.environ.get(f"PARALLELISM_CONFIG_{key.upper()}_SIZE", 1)) > 1:
            raise UsageError(f"{name} parallelism (parallelism_config_{key}_size) is not supported. {USE_SHIPPED}")
    if os.environ.get("ACCELERATE_MIXED_PRECISION") == "fp8":
        raise UsageError("the launcher's 'mixed_precision: fp8' is not supported: use bf16")
    if options.get("ddp_backend") and "WORLD_SIZE" not in os.environ:
        raise UsageError("trainer.ddp_backend needs a launcher: start the run with 'accelerate launch'")
    processes, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count()
    if 0 < gpus < processes and not options.get("use_cpu") and options.get("ddp_backend") != "gloo":
        raise UsageError(f"{processes} processes were launched on a machine with {gpus} GPUs: lower --num_processes")
    if uses_fsdp():
        _check_fsdp(options)


def _check_fsdp(options: Mapping[str, Any]) -> None:
    if os.environ.get("FSDP_VERSION") != "2":
        raise UsageError("FSDP1 is not supported: set 'fsdp_version: 2' in the launcher's config")
    if parse_flag_from_env("FSDP_OFFLOAD_PARAMS"):
        raise UsageError("FSDP's fsdp_offload_params is not supported: set it to false")
    if parse_flag_from_env("FSDP_ACTIVATION_CHECKPOINTING"):
        raise UsageError("FSDP's fsdp_activation_checkpointing is not supported: use trainer.gradient_checkpointing")
    if options.get("optim", "adamw_torch") not in (optimizers := ("adamw_torch", "adamw_torch_fused", "sgd", "muon")):
        raise UsageError(f"under FSDP, trainer.optim must be one of {', '.join(optimizers)}, not {options['optim']}")


def with_launchers_precision(options: Mapping[str, Any]) -> dict[str, Any]:
    """The launcher's fp16 counts where the config names no precision. Its bf16 is our default, where that is native."""
    if os.environ.get("ACCELERATE_MIXED_PRECISION") == "fp16" and not {"bf16", "fp16"} & options.keys():
        return {**options, "fp16": True}
    return dict(options)
