"""The checks. Each says what it found, or raises `Failed`."""

import gc
import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from subprocess import PIPE

import psutil
import torch
from safetensors.torch import load_file

from pyre_rl.gpu_check import parity
from pyre_rl.gpu_check.gradients import gradient_error
from train.config.loading import load_config
from train.config.task import make_task
from train.preflight.memory import estimate_memory
from train.runs.checkpoints import latest_checkpoint
from train.runs.driver import make_learner
from train.runs.folder import RunFolder

LARGEST_SAMPLER_GAP = 0.05
"""In nats per token."""
LARGEST_GRADIENT_ERROR = {"float32": 1e-3, "bfloat16": 0.1}
LEAST_KEPT = 0.5
SECONDS_PER_COMMAND = 420
SHOWN_CHARACTERS = 3000
ON_CPU = ("trainer.use_cpu=true", "trainer.bf16=false", "trainer.gradient_accumulation_steps=2", "prompt.max_tokens=8")


class Failed(Exception):
    pass


def _saved_state(run: RunFolder) -> dict[str, torch.Tensor]:
    """Of the latest checkpoint: the adapter's B matrices, which start at zero, and the optimizer's momentum."""
    checkpoint = latest_checkpoint(run)
    assert checkpoint
    weights = load_file(checkpoint / "adapter_model.safetensors")
    states = torch.load(checkpoint / "optimizer.pt", map_location="cpu")["state"].values()
    parts = {
        "adapter": [weight for name, weight in weights.items() if "lora_B" in name],
        "optimizer": [state.get("momentum", state.get("exp_avg")) for state in states],
    }
    return {name: torch.cat([tensor.flatten() for tensor in tensors]) for name, tensors in parts.items()}


def _check_resumed(before: dict[str, torch.Tensor], after: dict[str, torch.Tensor]) -> None:
    """One update later, both still hold most of what they held. Begun afresh, they would hold one gradient's worth."""
    for name, earlier in before.items():
        if not (kept := (after[name] @ earlier / (earlier @ earlier)).item()) > LEAST_KEPT:
            raise Failed(f"the resume kept {kept:.0%} of the {name}'s state")


@dataclass(frozen=True)
class Checks:
    folder: Path
    """It holds `model`, and the runs."""
    on_cpu: bool

    def _settings(self, *more: str) -> list[str]:
        return [f"model={json.dumps(str(self.folder / 'model'))}", *(ON_CPU if self.on_cpu else ()), *more]

    def _command(self, *arguments: str, launcher: Sequence[str] = ()) -> str:
        """Each in a process of its own, as a user runs it. Returns its standard output."""
        command = [sys.executable, *launcher, "-m", "pyre_rl", *arguments]
        with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True, errors="replace") as process:
            try:
                output, log = process.communicate(timeout=SECONDS_PER_COMMAND)
            except subprocess.TimeoutExpired:
                # A launcher's ranks and an engine's workers have process groups of their own.
                for stuck in (*psutil.Process(process.pid).children(recursive=True), process):
                    with suppress(psutil.NoSuchProcess):
                        stuck.kill()
                log = process.communicate()[1]
                raise Failed(f"no end after {SECONDS_PER_COMMAND} s\n{log[-SHOWN_CHARACTERS:]}") from None
        if process.returncode:
            raise Failed(f"exit status {process.returncode}\n{log[-SHOWN_CHARACTERS:]}")
        return output

    def train(self, config: str, out: str, updates: int, *settings: str, launcher: Sequence[str] = ()) -> str:
        """Goes on with the run in `out`, if there is one."""
        run = RunFolder(self.folder / out)
        earlier = run.metrics()
        saved = _saved_state(run) if earlier else None
        quick = (
            f"trainer={{max_steps: {updates}, warmup_steps: 0, lr_scheduler_type: constant}}",
            "evaluation.episodes=0",
        )
        reward = f"reward.text.parity={parity.__name__}:token_parity"
        arguments = "train", config, "--out", str(run.path), "--resume"
        overrides = self._settings(*quick, reward, *settings)
        self._command(*arguments, "--set", *overrides, launcher=launcher)
        rows, record = run.metrics(), run.record()
        if [row["step"] for row in rows] != list(range(1, updates + 1)) or rows[: len(earlier)] != earlier:
            raise Failed(f"{run.metrics_file} does not hold each update once, with the earlier ones as they were")
        if not all(isfinite(row["grad_norm"]) and row["grad_norm"] > 0 for row in rows):
            raise Failed("an update had no gradient")
        if not (gap := max(row["sampler_gap"] for row in rows)) < LARGEST_SAMPLER_GAP:
            raise Failed(f"the sampler's log-probabilities are {gap:.3f} from the trainer's")
        if saved:
            _check_resumed(saved, _saved_state(run))
        found = [
            f"{record['world_size']} x {record['device']}, {record['precision']}, {record['sampler']}",
            f"{rows[-1]['time/decisions_per_second']:.3g} decisions a second",
            f"sampler gap {gap:.4f}",
        ]
        if not self.on_cpu:
            found.append(f"peak memory {max(row['memory/peak_gib'] for row in rows[len(earlier) :]):.3g} GiB")
        if "sharding" not in record:
            parts = estimate_memory(make_learner(make_task(load_config(config, overrides))))
            # The peak is that of torch's allocator.
            allocated = sum(size for part, size in parts.items() if part != "CUDA's own")
            found.append(f"estimated {allocated / 2**30:.3g} GiB")
        return "; ".join(found)

    def gradients(self) -> str:
        # TRL takes a choice's entropy over the whole vocabulary, so that term is meant to differ.
        same = "trainer.use_vllm=false", "trainer.entropy_coef=0", "trainer.gradient_accumulation_steps=1"
        small = "trainer.per_device_train_batch_size=32", "prompt.max_tokens=16"
        found = []
        for precision in ["float32"] if self.on_cpu else LARGEST_GRADIENT_ERROR:
            for name in ("gpu-1", "gpu-8"):
                settings = self._settings(*same, *small, f"trainer.bf16={precision == 'bfloat16'}")
                error = gradient_error(load_config(name, settings))
                # A trainer is a reference cycle, and the next check needs its memory.
                gc.collect()
                torch.cuda.empty_cache()
                found.append(f"{name} in {precision} {error:.1e}")
                if not error < LARGEST_GRADIENT_ERROR[precision]:
                    raise Failed(f"the gradient differs from stock TRL's: {found[-1]}")
        return f"relative difference from stock TRL: {', '.join(found)}"

    def bench(self) -> str:
        arguments = "bench", "train", "--config", "gpu-1", "--workload", "brief-choice", "--json"
        rounds = "1" if self.on_cpu else "5"
        lines = self._command(*arguments, "--rounds", rounds, "--set", *self._settings()).splitlines()
        return "; ".join("{ratio:.1f}x {peer_name}".format(**json.loads(line)) for line in lines)
