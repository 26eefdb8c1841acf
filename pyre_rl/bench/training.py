"""Training speed beside stock `GRPOTrainer`, on the same model, adapter, precision, prompts and group size."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from typing import Any, TypeVar

from pyre_rl.bench.trainers import time_ours, time_stock
from pyre_rl.bench.workloads import GROUP_SIZE, WARM_UP_UPDATES, WORKLOADS
from pyre_sim.errors import UsageError
from rollout.output.display import say
from train.config.loading import load_config
from train.config.schema import Config

Result = TypeVar("Result")


def _sized(config_name: str, overrides: Sequence[str], workload: str | None, updates: int) -> tuple[str, Config]:
    """The workload's name and its config. With none given, it is the one that the config's own prompt makes."""
    shape = [f"{key}={value}" for key, value in WORKLOADS[workload].settings().items()] if workload else []
    config = load_config(config_name, [*shape, *overrides])
    name = f"{config.prompt.style}-{config.prompt.answers}"
    if config.algorithm != "grpo":
        raise UsageError(f"this benchmark times GRPO, and the config's algorithm is {config.algorithm}")
    if workload not in (None, name):
        raise UsageError(f"--set makes the workload {name}, but --workload is {workload}")
    sizes = {
        "num_generations": GROUP_SIZE,
        "per_device_train_batch_size": GROUP_SIZE * WORKLOADS[name].decisions,
        "gradient_accumulation_steps": 1,
        "num_iterations": 1,
        "steps_per_generation": 1,
        "generation_batch_size": "null",
        "max_steps": WARM_UP_UPDATES + updates,
        "report_to": "none",
    }
    fixed = [f"trainer.{key}={value}" for key, value in sizes.items()]
    return name, load_config(config_name, [*shape, *overrides, *fixed])


def _keep_stdout_clean() -> None:
    os.dup2(2, 1)


def _alone(side: Callable[..., Result], *arguments: Any) -> Result:
    """A vLLM engine keeps its memory and its threads for as long as its process lives."""
    if not find_spec("vllm"):
        return side(*arguments)
    with ProcessPoolExecutor(1, get_context("spawn"), initializer=_keep_stdout_clean) as process:
        return process.submit(side, *arguments).result()


def bench_train(
    config_name: str, overrides: Sequence[str], workload: str | None, updates: int
) -> Iterator[dict[str, Any]]:
    """The figures against each peer, as it finishes. The first is stock TRL as it comes."""
    name, config = _sized(config_name, overrides, workload, updates)
    say("Timing pyre-rl...")
    ours, work = _alone(time_ours, config)
    peers = {"trl.GRPOTrainer": False} | ({"trl.GRPOTrainer with colocated vLLM": True} if find_spec("vllm") else {})
    for peer_name, use_vllm in peers.items():
        say(f"Timing {peer_name}...")
        peer = _alone(time_stock, work, use_vllm)
        yield {
            "ours": ours.decisions_per_second,
            "peer": peer.decisions_per_second,
            "ratio": ours.decisions_per_second / peer.decisions_per_second,
            "unit": "decisions trained per second, sampling and scoring included",
            "peer_name": peer_name,
            "workload": name,
            **ours.figures,
            **peer.figures,
        }
