"""Putting TRL's trainer, the model, the sampler and the pool together from a plan."""

import os
from collections.abc import Mapping
from typing import Any

import torch
from datasets import Dataset
from transformers import PrinterCallback
from trl import GRPOConfig

from pyre_sim.errors import UsageError
from rollout.display import say
from rollout.model_policy import ModelPolicy
from rollout.models import has_native_bf16, load_model, load_tokenizer, stop_ids
from rollout.prompts import Prompter
from rollout.transformers_sampler import TransformersSampler
from rollout.vllm_server import ServerSampler
from train.grpo import DecisionRollout, reward_function
from train.plan import Plan
from train.pool import Pool
from train.ranks import together
from train.run_folder import RunFolder
from train.sampling import ColocatedSampler, ServedSampler, TrainingSampler, server_address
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
        "use_vllm": plan.sampler.kind == "colocate",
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


def assemble(plan: Plan, args: GRPOConfig, folder: RunFolder) -> SharedPromptTrainer:
    """A trainer whose `rollout_func` is a `DecisionRollout`. Nothing is written to `folder` yet."""
    config, loading = plan.config, plan.options.get("model_init_kwargs") or {}
    if plan.sampler.kind == "transformers" and (args.fsdp or os.environ.get("ACCELERATE_USE_FSDP") == "true"):
        raise UsageError("FSDP needs vLLM as the sampler, since no rank could sample from its shard alone")
    source = {"trust_remote_code": args.trust_remote_code, "revision": loading.get("revision")}
    prompter = Prompter(plan.world, config.prompt, load_tokenizer(config.model, **source))
    server = None
    with together():
        if plan.sampler.kind == "server":
            say(f"Looking for a vLLM server at {server_address(args)}, for up to {args.vllm_server_timeout:g} s.")
            server = ServerSampler(server_address(args), config.model, args.vllm_server_timeout)
    trainer = _trainer(plan, args, load_model(config.model, args.bf16, **source | loading), prompter.tokenizer)
    sampler: TrainingSampler
    if server:
        sampler = ServedSampler(server, trainer, folder.served_adapters, config.prompt)
    elif plan.sampler.kind == "colocate":
        sampler = ColocatedSampler(trainer)
    else:
        sampler = TrainingSampler(TransformersSampler(trainer.model), trainer)
    stops = stop_ids(config.model, prompter.tokenizer, source["revision"])
    size = args.generation_batch_size // args.num_generations // args.world_size
    pool = Pool(plan.world, plan.curriculum, size, config.seed, args.process_index, args.world_size)
    trainer.rollout_func = DecisionRollout(plan, pool, ModelPolicy(prompter, sampler, args.temperature, stops), sampler)
    return trainer


def _trainer(plan: Plan, args: GRPOConfig, model: Any, tokenizer: Any) -> SharedPromptTrainer:
    rewards = [reward_function(name, column) for column, name in enumerate(plan.reward_weights)]
    # Enough placeholders that no pass over them ends in the middle of an update.
    decisions = args.generation_batch_size // args.num_generations * args.gradient_accumulation_steps
    placeholders = Dataset.from_dict({"prompt": [""] * decisions})
    try:
        trainer = SharedPromptTrainer(
            model, rewards, args, placeholders, processing_class=tokenizer, peft_config=plan.lora
        )
    except ValueError as error:
        raise UsageError(f"cannot train {plan.config.model} with these trainer and lora settings: {error}") from error
    trainer.remove_callback(PrinterCallback)
    return trainer
