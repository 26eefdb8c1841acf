"""Checking `trainer.*` and `lora.*` against TRL's and PEFT's own fields, before any model loads."""

import os
from collections.abc import Mapping
from dataclasses import fields
from types import GenericAlias
from typing import Any, get_type_hints

from peft import LoraConfig
from pydantic import ConfigDict, TypeAdapter, ValidationError
from transformers.trainer_utils import SchedulerType
from transformers.training_args import OptimizerNames
from trl import GRPOConfig, SFTConfig

from pyre_sim.errors import UsageError, one_of, suggest
from train.config.schema import Config
from train.trl_bridge.bounds import BOUNDS

TRL_CONFIGS = {"grpo": GRPOConfig, "sft": SFTConfig}

# The libraries type these as plain strings and numbers, and would find a bad one only in the first update.
_NAMED_VALUES = {
    "loss_type": ("dapo", "grpo", "bnpo", "dr_grpo", "cispo", "sapo", "luspo", "vespo"),
    "scale_rewards": ("none", "batch", "group"),
    "importance_sampling_level": ("token", "sequence"),
    "multi_objective_aggregation": ("sum_then_normalize", "normalize_then_sum"),
    "vllm_mode": ("colocate", "server"),
    "vllm_importance_sampling_mode": ("sequence_mask", "sequence_truncate", "token_mask", "token_truncate"),
    "save_strategy": ("steps", "no"),
    "lr_scheduler_type": tuple(kind.value for kind in SchedulerType),
    "optim": (*(kind.value for kind in OptimizerNames), "muon"),
}
_NARROWER_TYPES = BOUNDS | {"model_init_kwargs": dict[str, Any] | None}

_CHOOSING_LAYERS = ("layers_to_transform", "exclude_modules", "layer_replication")
"""PEFT's own ways, which take the place of `lora.top_layers`."""

_ANY_TYPE = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)

# An option, the one value that it may have, and what to tell a user who gives another.
_FIXED: dict[str, tuple[Any, str]] = {
    "output_dir": (None, "use --out"),
    "resume_from_checkpoint": (None, "use --resume"),
    "logging_steps": (1, "every update gets its row in metrics.jsonl"),
    "logging_strategy": ("steps", "every update gets its row in metrics.jsonl"),
    "eval_strategy": ("no", "use evaluation.validate_every"),
    "eval_steps": (None, "use evaluation.validate_every"),
    "eval_on_start": (False, "use evaluation.episodes"),
    "load_best_model_at_end": (False, "the best adapter is kept in best_adapter/"),
    "save_only_model": (False, "a checkpoint must be enough to resume from"),
}
_BIASED = "it would make the sampler's probabilities differ from the trainer's; temperature is supported"
_FIXED_IN_GRPO: dict[str, tuple[Any, str]] = {
    "top_p": (1.0, _BIASED),
    "top_k": (0, _BIASED),
    "min_p": (None, _BIASED),
    "repetition_penalty": (1.0, _BIASED),
    "generation_kwargs": (None, _BIASED),
    "vllm_structured_outputs_regex": (None, "prompt.answers decides the form of an answer"),
    "chat_template_kwargs": (None, "prompt.reasoning decides the thinking mode"),
    "use_transformers_continuous_batching": (False, "the samplers are transformers and vLLM"),
    "vllm_tensor_parallel_size": (1, "start a vLLM server with tensor parallelism and set vllm_mode to server"),
    "reward_weights": (None, "use reward.weights"),
    "num_train_epochs": (3.0, "episodes never run out; use trainer.max_steps"),
    "ignore_data_skip": (True, "the live episodes are restored from the checkpoint"),
    "router_aux_loss_coef": (0.0, "the router's loss is not computed over shared prompts"),
    "log_completions_hub_repo": (None, "use 'pyre-rl push'"),
}


def _checked(section: str, options: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    types = {field.name: hints[field.name] for field in fields(kind) if field.init}
    checked = {}
    for key, value in options.items():
        if key not in types:
            raise UsageError(f"unknown key {section}.{key}. {suggest(key, types)}")
        if key in _NAMED_VALUES and (key, kind) != ("loss_type", SFTConfig):
            spelling = {"True": "group", "False": "none"}.get(str(value), value) if key == "scale_rewards" else value
            checked[key] = one_of(spelling, _NAMED_VALUES[key], f"{section}.{key}")
            continue
        if isinstance(value, bool) and (key in BOUNDS or types[key] in (int, float)):
            raise UsageError(f"{section}.{key} must be a number, not {value}")
        try:
            # In a list, because pydantic takes no config for a bare dataclass.
            listed: Any = GenericAlias(list, _NARROWER_TYPES.get(key, types[key]))
            checked[key] = TypeAdapter(listed, config=_ANY_TYPE).validate_python([value])[0]
        except ValidationError as error:
            # Of a union's complaints, a bound that was passed says the most.
            passed = [each for each in error.errors() if each["type"].startswith(("greater_than", "less_than"))]
            complaint = (passed or error.errors())[-1]["msg"].lower()
            raise UsageError(f"{section}.{key}: {complaint}, not {value!r}") from None
    return checked


def _check_sizes(options: Mapping[str, Any]) -> None:
    group, rows = options["num_generations"], options["per_device_train_batch_size"]
    if rows % group:
        below = rows // group * group
        sizes = " or ".join(str(size) for size in (below, below + group) if size)
        raise UsageError(
            f"trainer.per_device_train_batch_size ({rows}) counts answers, and must hold whole groups of "
            f"trainer.num_generations ({group}): use {sizes}"
        )
    ranks = int(os.environ.get("WORLD_SIZE", 1))
    if (total := options.get("generation_batch_size")) and total % (rows * ranks):
        raise UsageError(
            f"trainer.generation_batch_size ({total}) must be a multiple of the batch size ({rows}) times the "
            f"processes ({ranks}): use {-(-total // (rows * ranks)) * rows * ranks}"
        )


def engine_length(options: Mapping[str, Any]) -> int | None:
    """The context that the config gives vLLM. It counts even where vLLM is absent, as it may be on a login node."""
    length = options.get("vllm_max_model_length") or 0
    return length if length > 0 and options.get("use_vllm") is not False else None


def _check_across_fields(options: Mapping[str, Any], config: Config) -> None:
    length, budget = engine_length(options), config.prompt.max_tokens
    if length and config.prompt.answers == "free" and budget >= length:
        raise UsageError(
            f"prompt.max_tokens ({budget}) leaves no room for a prompt in trainer.vllm_max_model_length ({length}): "
            "lower the first, or raise the second"
        )
    low, high = (options.get(key, getattr(GRPOConfig, key)) for key in ("entropy_coef_min", "entropy_coef_max"))
    if low > high:
        raise UsageError(f"trainer.entropy_coef_min ({low}) is above trainer.entropy_coef_max ({high})")


def trainer_options(config: Config) -> dict[str, Any]:
    options = _checked("trainer", config.trainer, TRL_CONFIGS[config.algorithm])
    fixed = _FIXED | _FIXED_IN_GRPO if config.algorithm == "grpo" else _FIXED
    for key, (value, reason) in fixed.items():
        if options.get(key, value) != value:
            raise UsageError(f"trainer.{key} cannot be {options[key]!r}: {reason}")
    if options.get("mask_truncated_completions") and config.prompt.answers == "choice":
        raise UsageError("trainer.mask_truncated_completions would mask every choice, since none has an end token")
    if config.algorithm == "grpo":
        _check_sizes(options)
        _check_across_fields(options, config)
    return options | {key: value for key, (value, _) in fixed.items()}


def lora_config(config: Config, layers: int = 0) -> LoraConfig:
    """`layers` is the model's number of them, once that is known."""
    options = dict(config.lora)
    top = options.pop("top_layers", None)
    if top is not None and (type(top) is not int or top < 1):
        raise UsageError(f"lora.top_layers must be a whole number above 0, or null, not {top!r}")
    if top and top < layers and not any(options.get(key) is not None for key in _CHOOSING_LAYERS):
        # PEFT's `layers_to_transform` cannot go with "all-linear". A module's first numbered part is its layer.
        options["exclude_modules"] = rf"(?:(?!\d+\.)[^.]+\.)+(?:{'|'.join(map(str, range(layers - top)))})\..*"
    revision = (config.trainer.get("model_init_kwargs") or {}).get("revision")
    try:
        return LoraConfig(**{"revision": revision, **_checked("lora", options, LoraConfig)})
    except (ValueError, TypeError) as error:
        raise error if isinstance(error, UsageError) else UsageError(f"lora: {error}") from None
