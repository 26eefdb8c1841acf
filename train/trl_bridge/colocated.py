"""A vLLM engine in the trainer's process, which TRL starts."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch
from trl.generation import vllm_generation

from rollout.sampling.vllm_limits import engine_rank
from rollout.sampling.vllm_sampler import EngineSampler
from train.trl_bridge.engine_on_cpu import colocating_on_cpu
from train.trl_bridge.samplers import TrainingSampler
from train.trl_bridge.saving import write_adapter


def _engine_dtype(model: Any, args: Any) -> torch.dtype:
    return torch.float16 if args.fp16 else model.dtype


def _merges(model: Any, args: Any) -> bool:
    """In 16 bits, merging would round most of a young adapter away. In 32, a GPU's LoRA kernels do not run."""
    return _engine_dtype(model, args) == torch.float32


@contextmanager
def colocating(model: Any, args: Any, rank: int, revision: str | None) -> Iterator[None]:
    """Around the making of a TRL trainer, which passes none of these on to its engine. `rank` is the adapter's."""
    options = {"dtype": _engine_dtype(model, args), "revision": revision, "enable_prefix_caching": True}
    with ExitStack() as stack:
        if args.use_cpu:
            stack.enter_context(colocating_on_cpu(model))
        if not _merges(model, args):
            options |= {"enable_lora": True, "max_lora_rank": engine_rank(rank)}
            # TRL's sleep discards the base weights, which only its merging sync would send again.
            options["enable_sleep_mode"] = args.vllm_enable_sleep_mode
            stack.enter_context(patch.object(args, "vllm_enable_sleep_mode", False))
        start_engine = vllm_generation.LLM
        stack.enter_context(patch.object(vllm_generation, "LLM", lambda **given: start_engine(**given | options)))
        yield


def colocated_sampler(trainer: Any) -> TrainingSampler:
    return MergingSampler(trainer) if _merges(trainer.model, trainer.args) else AdapterSampler(trainer)


class AdapterSampler(TrainingSampler):
    """The engine keeps the base model, and loads each version of the adapter as a LoRA."""

    def __init__(self, trainer: Any) -> None:
        self._local = EngineSampler(trainer.vllm_generation.llm)
        super().__init__(self._local, trainer)
        self.name = "vllm-colocate"
        self._scratch = TemporaryDirectory(prefix="pyre-rl-adapter-")
        self._asleep = False

    def _sync(self) -> None:
        write_adapter(self._trainer, Path(self._scratch.name), on_every_rank=True)
        self._local.use(self._scratch.name)

    def _wake(self) -> None:
        if self._asleep:
            torch.cuda.empty_cache()
            self._local.engine.wake_up()
            self._asleep = False

    def _rest(self) -> None:
        if self._trainer.args.vllm_enable_sleep_mode:
            # This level parks the weights in the host's memory.
            self._local.engine.sleep(level=1)
            self._asleep = True

    def close(self) -> None:
        self._scratch.cleanup()


class MergingSampler(TrainingSampler):
    """TRL's own weight sync, which sends the base weights with the adapter merged in."""

    def __init__(self, trainer: Any) -> None:
        self._generation = trainer.vllm_generation
        super().__init__(EngineSampler(self._generation.llm), trainer)
        self.name = "vllm-colocate"

    def _sync(self) -> None:
        self._generation.sync_weights()
        if self._generation.enable_sleep_mode:
            self._generation.llm.wake_up(tags=["kv_cache"])

    def _rest(self) -> None:
        if self._generation.enable_sleep_mode:
            # This sleep discards the weights, so they are sent again even if the step is the same.
            self._generation.llm.sleep(level=2)
            self._synced_step = None
