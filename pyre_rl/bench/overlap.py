"""Training against a vLLM server with `overlap`, beside the same training without it."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

from pyre_rl.bench.paced_server import PacedServer
from pyre_rl.bench.trainers import timed_training
from pyre_rl.bench.workloads import WARM_UP_UPDATES
from pyre_sim.errors import UsageError
from rollout.output.display import say
from train.config.loading import load_config
from train.config.task import make_task
from train.grpo.learner import GrpoLearner
from train.runs.folder import RunFolder


def _seconds_per_update(config_name: str, settings: Sequence[str], updates: int) -> tuple[dict[str, float], int]:
    """By part; and the decisions in an update."""
    sized = f"trainer.max_steps={WARM_UP_UPDATES + updates}", "trainer.report_to=none"
    learner = GrpoLearner(make_task(load_config(config_name, [*settings, *sized])))
    with TemporaryDirectory() as scratch, ExitStack() as cleanup:
        learner.load(RunFolder(Path(scratch)), cleanup)
        parts = timed_training(learner.trainer, learner.watch)
    args = learner.args
    decisions = args.per_device_train_batch_size * args.gradient_accumulation_steps // args.num_generations
    return {part: seconds / updates for part, seconds in parts.items()}, decisions


def bench_overlap(config_name: str, overrides: Sequence[str], updates: int) -> dict[str, Any]:
    """Against the config's server. If it has none, against a stand-in that is made as slow as the update."""
    config = load_config(config_name, overrides)
    if config.algorithm != "grpo":
        raise UsageError(f"this benchmark times GRPO, and the config's algorithm is {config.algorithm}")
    settings, paced = [*overrides, "overlap=false"], config.trainer.get("vllm_mode") != "server"
    with ExitStack() as cleanup:
        if paced:
            server = cleanup.enter_context(PacedServer(config.model))
            Thread(target=server.serve_forever, daemon=True).start()
            cleanup.callback(server.shutdown)
            settings += ["trainer.vllm_mode=server", f"trainer.vllm_server_base_url={server.url}"]
            say("Timing the update, to pace the stand-in server...")
            unpaced, _ = _seconds_per_update(config_name, settings, updates)
            server.seconds = max(0.0, unpaced["update"] - unpaced["sampler"])
        say("Timing without overlap...")
        in_turn, decisions = _seconds_per_update(config_name, settings, updates)
        say("Timing with overlap...")
        overlapped, _ = _seconds_per_update(config_name, [*settings, "overlap=true"], updates)
    ours, peer = sum(overlapped.values()), sum(in_turn.values())
    return {
        "ours": decisions / ours,
        "peer": decisions / peer,
        "ratio": peer / ours,
        "unit": "decisions trained per second, sampling and scoring included",
        "peer_name": "the same run without overlap",
        "model": config.model,
        "server": "a stand-in that only waits" if paced else "vLLM",
        **{f"peer_time_share_{part}": seconds / peer for part, seconds in in_turn.items()},
    }
