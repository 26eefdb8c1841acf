"""What a language model's run will be, worked out from the model's config and tokenizer alone."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from peft import LoraConfig

from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.models import context_of, load_config
from train.preflight.prompts import Sample, sample_prompts
from train.trl_bridge.launcher import uses_fsdp
from train.trl_bridge.learner import TrlLearner
from train.trl_bridge.options import engine_length, lora_config
from train.trl_bridge.samplers import SamplerChoice, choose_sampler

_ABOUT_WEIGHTS = ("dtype", "quantization_config", "attn_implementation")


@dataclass
class Plan:
    learner: TrlLearner
    gpu_elsewhere: bool = False
    """A dry run of a GPU config on a machine without one. Its learner was made for the CPU."""

    def __post_init__(self) -> None:
        self.task = self.learner.task
        self.config = self.task.config
        self.args = self.learner.args
        self.loading: dict[str, Any] = self.learner.options.get("model_init_kwargs") or {}
        self.device = "cuda" if self.gpu_elsewhere or self.args.device.type == "cuda" else "cpu"
        self.grpo = self.config.algorithm == "grpo"
        self.group_size: int = self.args.num_generations if self.grpo else 1
        self.sharded = uses_fsdp()

    @cached_property
    def model_config(self) -> Any:
        # As when the model loads, an option with the name of one of the config's fields replaces it.
        options = {key: value for key, value in self.loading.items() if key not in _ABOUT_WEIGHTS}
        return load_config(self.config.model, **{"trust_remote_code": self.args.trust_remote_code, **options})

    @cached_property
    def writer(self) -> PromptEncoder:
        tokenizer = self.learner.load_tokenizer()
        # Its own warning of a long text would come before our error.
        tokenizer.model_max_length = float("inf")
        writer = PromptEncoder(self.task.world, self.config.prompt, tokenizer)
        writer.limit_context(self.context, engine_length(self.learner.options))
        return writer

    @cached_property
    def samples(self) -> list[Sample]:
        return sample_prompts(self.task, self.writer)

    @property
    def context(self) -> int | None:
        return context_of(self.model_config)

    @property
    def sampler(self) -> SamplerChoice:
        if self.gpu_elsewhere and self.grpo:
            return choose_sampler(
                self.learner.options, self.lora(), self.config.model, gpu_elsewhere=True, start=self.learner.start
            )
        return self.learner.sampler_choice

    def lora(self, layers: int = 0) -> LoraConfig:
        start = self.learner.start
        return deepcopy(start.peft_config) if start else lora_config(self.config, layers)

    @property
    def dtype(self) -> torch.dtype:
        """Of the frozen weights that are not quantised."""
        name = self.loading.get("dtype")
        if name == "auto":
            return self.model_config.dtype or torch.float32
        return getattr(torch, str(name), torch.bfloat16 if self.args.bf16 else torch.float32)

    @property
    def quantisation(self) -> dict[str, Any]:
        """As transformers takes it. A model may also have been saved quantised."""
        saved = getattr(self.model_config, "quantization_config", None)
        return saved or self.loading.get("quantization_config") or {}

    @property
    def card_bytes(self) -> int | None:
        here = self.args.device
        return torch.cuda.get_device_properties(here).total_memory if here.type == "cuda" else None
