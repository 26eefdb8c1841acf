"""Training speed beside stock `GRPOTrainer`, on the same model, adapter, precision, prompts and group size."""

from collections.abc import Iterator, Sequence
from typing import Any

from pyre_rl.bench.trainers import time_ours, time_stock
from pyre_rl.bench.workloads import GROUP_SIZE, WARM_UP_UPDATES, WORKLOADS
from pyre_sim.errors import UsageError
from rollout.output.display import say
from train.config.loading import load_config
from train.config.schema import Config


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


def bench_train(
    config_name: str, overrides: Sequence[str], workload: str | None, updates: int
) -> Iterator[dict[str, Any]]:
    """The figures against stock TRL."""
    name, config = _sized(config_name, overrides, workload, updates)
    say("Timing pyre-rl...")
    ours, work = time_ours(config)
    say("Timing stock GRPOTrainer...")
    peer = time_stock(work)
    yield {
        "ours": ours.decisions_per_second,
        "peer": peer.decisions_per_second,
        "ratio": ours.decisions_per_second / peer.decisions_per_second,
        "unit": "decisions trained per second, sampling and scoring included",
        "peer_name": "trl.GRPOTrainer",
        "workload": name,
        **ours.figures,
        **peer.figures,
    }
