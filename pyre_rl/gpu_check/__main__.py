"""Runs every check, and exits with 1 if any fails."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from traceback import format_exc

import torch

from pyre_rl.gpu_check.checks import Checks, Failed
from pyre_rl.gpu_check.random_model import QWEN3_1_7B, SMALL, write_random_model
from pyre_sim import load_world
from pyre_sim.errors import UsageError, exit_on_mistake
from train.config.loading import shipped_configs
from train.preflight.gpu import gpu_problem


def _plan(checks: Checks) -> dict[str, Callable[[], str]]:
    validated = "evaluation.validation_episodes=2", "evaluation.difficulties=[extreme]"
    # A random model never escapes and never stops writing, so one validation of it would take an hour.
    unvalidated = "evaluation.validate_every=0"
    gpus = 0 if checks.on_cpu else torch.cuda.device_count()
    # With several GPUs, the resume is tried under FSDP2, whose restoring is our own.
    sharded = _launcher("fsdp", gpus) if gpus > 1 and find_spec("vllm") else []
    replicated = _launcher("ddp", gpus) if gpus > 1 else []
    return {
        "gpu-1": partial(checks.train, "gpu-1", "gpu-1", 5, *validated, launcher=sharded),
        "gpu-1, resumed": partial(checks.train, "gpu-1", "gpu-1", 6, *validated, launcher=sharded),
        "gpu-8": partial(checks.train, "gpu-8", "gpu-8", 2, unvalidated, launcher=replicated),
        "gradients": checks.gradients,
        "bench train": checks.bench,
    }


def _launcher(name: str, gpus: int) -> list[str]:
    file = shipped_configs()["gpu-8"].parent / "accelerate" / f"{name}.yaml"
    return ["-m", "accelerate.commands.launch", f"--config_file={file}", f"--num_processes={gpus}"]


def _passes(name: str, check: Callable[[], str]) -> bool:
    start, passed = perf_counter(), False
    try:
        with redirect_stdout(sys.stderr):
            found, passed = check(), True
    except Failed as error:
        found = str(error)
    except Exception:
        found = format_exc()
    print(f"{'ok' if passed else 'FAILED'}: {name} ({perf_counter() - start:.0f} s): {found}", flush=True)
    return passed


def main() -> None:
    parser = ArgumentParser(prog="scripts/check-gpu", description="Rehearse the GPU configs with random weights.")
    parser.add_argument("--cpu", action="store_true", help="run the same checks on the CPU, with a tiny model")
    on_cpu = parser.parse_args().cpu
    if not on_cpu and (fault := gpu_problem()):
        raise UsageError(f"there is no working GPU: {fault}. '--cpu' runs the same checks on a tiny model")
    os.environ["HF_HUB_OFFLINE"] = "1"
    libraries = ["torch", "transformers", "trl", "peft", "accelerate"]
    machine = "CPU" if on_cpu else f"{torch.cuda.device_count()} x {torch.cuda.get_device_name()}"
    engine = "with vLLM" if find_spec("vllm") else "without vLLM"
    print(f"{machine}; {', '.join(f'{name} {version(name)}' for name in libraries)}; {engine}", flush=True)
    with TemporaryDirectory(prefix="pyre-rl-check-") as scratch:
        write_random_model(Path(scratch, "model"), load_world(), SMALL if on_cpu else QWEN3_1_7B)
        results = [_passes(name, check) for name, check in _plan(Checks(Path(scratch), on_cpu)).items()]
    sys.exit(not all(results))


if __name__ == "__main__":
    with exit_on_mistake():
        main()
