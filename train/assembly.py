"""Putting TRL's trainer, the model, the sampler and the pool together from a plan."""

import os
from collections.abc import Mapping
from typing import Any

import torch
from datasets import Dataset
from transformers import PrinterCallback
from trl import GRPOConfig

from pyre_sim.errors import UsageError
from rollout.model_policy import ModelPolicy
from rollout.models import has_native_bf16, load_model, load_tokenizer, stop_ids
from rollout.prompts import Prompter
from rollout.transformers_sampler import TransformersSampler
from train.grpo import DecisionRollout, reward_function
from train.plan import Plan
from train.pool import Pool
from train.sampling import TrainingSampler
from train.shared_prompt import SharedPromptTrainer


def training_arguments(plan: Plan, scratch: str) -> GRPOConfig:
    """The user's options, between what this machine suggests and what the run handles itself."""
    config, on_cpu = plan.config, not torch.cuda.is_available()
    suggested = {
        "use_cpu": on_cpu,
        "bf16": has_native_bf16() and not plan.options.get("fp16"),
        "dataloader_pin_memory": False,
        "ddp_find_unused_parameters": False,
    }
    handled: Mapping[str, Any] = {
        "output_dir": scratch,
        "seed": config.seed,
        "reward_weights": list(plan.reward_weights.values()),
        "max_completion_length": 1 if config.prompt.answers == "choice" else config.prompt.max_tokens,
        "model_init_kwargs": None,
        "save_strategy": "no",
        "push_to_hub": False,
        "disable_tqdm": True,
        # The filter would log a made-up loss in place of one that is not finite.
        "logging_nan_inf_filter": False,
    }
    try:
        return GRPOConfig(**{**suggested, **plan.options, **handled})
    except ValueError as error:
        raise UsageError(f"trainer: {error}") from error


def assemble(plan: Plan, args: GRPOConfig) -> SharedPromptTrainer:
    """A trainer whose `rollout_func` is a `DecisionRollout`."""
    config, loading = plan.config, plan.options.get("model_init_kwargs") or {}
    source = {"trust_remote_code": args.trust_remote_code, "revision": loading.get("revision")}
    prompter = Prompter(plan.world, config.prompt, load_tokenizer(config.model, **source))
    model = load_model(config.model, args.bf16, **source | loading)
    decisions = args.generation_batch_size // args.num_generations
    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
    try:
        trainer = SharedPromptTrainer(
            model,
            [reward_function(name, column) for column, name in enumerate(plan.reward_weights)],
            args,
            # Enough placeholders that no pass over them ends in the middle of an update.
            Dataset.from_dict({"prompt": [""] * decisions * args.gradient_accumulation_steps}),
            processing_class=prompter.tokenizer,
            peft_config=plan.lora,
        )
    except ValueError as error:
        raise UsageError(f"cannot train {config.model} with these trainer and lora settings: {error}") from error
    trainer.remove_callback(PrinterCallback)
    sampler = TrainingSampler(TransformersSampler(trainer.model), trainer)
    policy = ModelPolicy(prompter, sampler, args.temperature, stop_ids(prompter.tokenizer, model.generation_config))
    pool = Pool(
        plan.world, plan.curriculum, decisions // args.world_size, config.seed, args.process_index, args.world_size
    )
    trainer.rollout_func = DecisionRollout(plan, pool, policy, sampler)
    return trainer
