"""A vLLM engine in the trainer's process. TRL starts it, and sends it the base weights with the adapter merged in."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any
from unittest.mock import patch
from zlib import crc32

import torch
from trl.generation import vllm_generation

from rollout.sampling.rounding import round_stochastically
from rollout.sampling.vllm_sampler import EngineSampler
from train.trl_bridge.engine_on_cpu import colocating_on_cpu
from train.trl_bridge.samplers import TrainingSampler


@contextmanager
def colocating(model: Any, args: Any, revision: str | None) -> Iterator[None]:
    """Around the making of a TRL trainer, which passes none of these on to its engine."""
    options = {"dtype": torch.float16 if args.fp16 else model.dtype, "revision": revision}
    with colocating_on_cpu(model) if args.use_cpu else nullcontext():
        start_engine = vllm_generation.LLM
        with patch.object(vllm_generation, "LLM", lambda **given: start_engine(**given | options)):
            yield


class ColocatedSampler(TrainingSampler):
    """Merges in float32, and rounds so that the engine has even the smallest update on average.

    Rounding to the nearest 16-bit number would undo most of a young adapter. So would running it as a LoRA, whose
    small term is added to an output that has been rounded already.
    """

    def __init__(self, trainer: Any) -> None:
        self._generation = trainer.vllm_generation
        super().__init__(EngineSampler(self._generation.llm), trainer)
        self.name = "vllm-colocate"

    def _sync(self) -> None:
        merge, weights = vllm_generation._merge_lora, self._generation._iter_named_params()
        dtype = self._generation.llm.llm_engine.model_config.dtype
        # A weight's luck follows from its name, so it stays as it is until the adapter moves it.
        rounded = ((name, round_stochastically(weight, dtype, crc32(name.encode()))) for name, weight in weights)
        with (
            torch.no_grad(),
            patch.object(vllm_generation, "_merge_lora", lambda layer, weight: merge(layer, weight.float())),
            patch.object(self._generation, "_iter_named_params", lambda: rounded),
        ):
            self._generation.sync_weights()
        if self._generation.enable_sleep_mode:
            self._generation.llm.wake_up(tags=["kv_cache"])

    def _rest(self) -> None:
        if self._generation.enable_sleep_mode:
            # This sleep discards the weights, so they are sent again even if the step is the same.
            self._generation.llm.sleep(level=2)
            self._synced_step = None
