"""Putting TRL's trainer, the model and the sampler together from a plan."""

import os
from contextlib import ExitStack
from typing import Any

import torch
from datasets import Dataset
from peft import PeftModel
from transformers import PrinterCallback, Trainer, get_scheduler

from pyre_sim.errors import UsageError
from rollout.output.display import say
from rollout.policies.model import ModelPolicy
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.models import has_native_bf16, load_model, load_tokenizer, naming_failures, stop_ids
from rollout.sampling.transformers_sampler import TransformersSampler
from rollout.sampling.vllm_on_cpu import hiding_llvmlite, keeping_weights
from rollout.sampling.vllm_server import ServerSampler
from train.config.starting_point import imitation_rows
from train.grpo.learner import DecisionRollout, reward_function
from train.plan import Plan
from train.runs.folder import RunFolder
from train.runs.learner import Learner
from train.runs.ranks import raise_on_all_ranks
from train.trl_bridge.grpo_trainer import SharedPromptTrainer
from train.trl_bridge.options import TRL_CONFIGS
from train.trl_bridge.samplers import ColocatedSampler, ServedSampler, TrainingSampler, server_address
from train.trl_bridge.sft_trainer import ImitationTrainer


def training_arguments(plan: Plan, scratch: str) -> Any:
    """The user's options, between what this machine suggests and what the run handles itself."""
    config = plan.config
    suggested = {
        "use_cpu": not torch.cuda.is_available(),
        "bf16": has_native_bf16() and not plan.options.get("fp16"),
        "dataloader_pin_memory": False,
        "ddp_find_unused_parameters": False,
    }
    handled = {
        "output_dir": scratch,
        "seed": config.seed,
        "model_init_kwargs": None,
        "save_strategy": "no",
        "push_to_hub": False,
        "disable_tqdm": True,
        # The filter would log a made-up loss in place of one that is not finite.
        "logging_nan_inf_filter": False,
    }
    if config.algorithm == "grpo":
        handled |= {
            "reward_weights": list(plan.reward_weights.values()),
            "max_completion_length": 1 if config.prompt.answers == "choice" else config.prompt.max_tokens,
            "use_vllm": plan.sampler.kind == "colocate",
        }
    try:
        args = TRL_CONFIGS[config.algorithm](**{**suggested, **plan.options, **handled})
        # The trainer makes these only once it runs, which is after an old run has been overwritten.
        layer = torch.nn.Linear(1, 1)
        Trainer.get_optimizer_cls_and_kwargs(args, layer)
        get_scheduler(
            args.lr_scheduler_type,
            torch.optim.SGD(layer.parameters(), args.learning_rate),
            1,
            10,
            args.lr_scheduler_kwargs,
        )
    except (ValueError, TypeError, ImportError) as error:
        raise UsageError(f"trainer: {error}") from error
    if args.n_gpu > 1:
        # Without a launcher the trainer would try DataParallel, which TRL refuses.
        say(f"Using one of the {args.n_gpu} GPUs. 'accelerate launch -m train' uses them all.")
        args._n_gpu = 1
    return args


def assemble(plan: Plan, args: Any, folder: RunFolder) -> Learner:
    """Nothing is written to `folder` yet."""
    config, loading = plan.config, plan.options.get("model_init_kwargs") or {}
    if plan.sampler.kind == "transformers" and (args.fsdp or os.environ.get("ACCELERATE_USE_FSDP") == "true"):
        raise UsageError("FSDP needs GRPO with vLLM as the sampler, since no rank could sample from its shard alone")
    source = {"trust_remote_code": args.trust_remote_code, "revision": loading.get("revision")}
    prompter = PromptEncoder(plan.world, config.prompt, load_tokenizer(config.model, **source))
    server = None
    with raise_on_all_ranks():
        if plan.sampler.kind == "server":
            say(f"Looking for a vLLM server at {server_address(args)}, for up to {args.vllm_server_timeout:g} s.")
            server = ServerSampler(server_address(args), config.model, args.vllm_server_timeout)
    model = load_model(config.model, args.bf16, **source | loading)
    with ExitStack() as starting:
        if plan.sampler.kind == "colocate" and args.use_cpu:
            starting.enter_context(keeping_weights())
            starting.enter_context(hiding_llvmlite())
        trainer = _trainer(plan, args, model, prompter.tokenizer)
    sampler: TrainingSampler
    if server:
        sampler = ServedSampler(server, trainer, folder.served_adapters, config.prompt)
    elif plan.sampler.kind == "colocate":
        sampler = ColocatedSampler(trainer)
    else:
        sampler = TrainingSampler(TransformersSampler(trainer.model), trainer)
    stops = stop_ids(config.model, prompter.tokenizer, source["revision"])
    if config.algorithm == "sft":
        return Learner(trainer, ModelPolicy(prompter, sampler, 1.0, stops), sampler)
    trainer.rollout_func = DecisionRollout(
        plan, trainer, ModelPolicy(prompter, sampler, args.temperature, stops), sampler
    )
    return trainer.rollout_func


def _trainer(plan: Plan, args: Any, model: Any, tokenizer: Any) -> Any:
    config, (start, dataset) = plan.config, plan.sources
    if start:
        with naming_failures(str(config.adapter)):
            model = PeftModel.from_pretrained(model, start.adapter, is_trainable=True)
    shared = {"args": args, "processing_class": tokenizer, "peft_config": None if config.adapter else plan.lora}
    try:
        if dataset:
            # SFTTrainer makes the adapter before it sets the seed.
            torch.manual_seed(config.seed)
            trainer = ImitationTrainer(model, train_dataset=imitation_rows(config, dataset), **shared)
        else:
            rewards = [reward_function(name, column) for column, name in enumerate(plan.reward_weights)]
            # Enough placeholders that no pass over them ends in the middle of an update.
            decisions = args.generation_batch_size // args.num_generations * args.gradient_accumulation_steps
            trainer = SharedPromptTrainer(
                model, rewards, train_dataset=Dataset.from_dict({"prompt": [""] * decisions}), **shared
            )
    except ValueError as error:
        raise UsageError(f"cannot train {config.model} with these trainer and lora settings: {error}") from error
    trainer.remove_callback(PrinterCallback)
    return trainer
