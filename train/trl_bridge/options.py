"""Checking `trainer.*` and `lora.*` against TRL's and PEFT's own fields, before any model loads."""

import os
from collections.abc import Mapping
from dataclasses import fields
from types import GenericAlias
from typing import Any, Literal, get_type_hints

from peft import LoraConfig
from pydantic import ConfigDict, PositiveInt, TypeAdapter, ValidationError, with_config
from transformers.trainer_utils import SchedulerType
from transformers.training_args import OptimizerNames
from trl import GRPOConfig, SFTConfig
from typing_extensions import TypedDict

from pyre_sim.errors import UsageError, one_of, suggest
from pyre_sim.limits import check_limit
from train.config.schema import Config
from train.trl_bridge.bounds import BOUNDS, MAX_PLACEHOLDERS, MAX_ROWS_PER_PROCESS
from train.trl_bridge.loader_options import checked_loading
from train.trl_bridge.option_table import LORA, TRAINER, UNSUPPORTED_VALUES, Table

TRL_CONFIGS = {"grpo": GRPOConfig, "sft": SFTConfig}

_LOG_LEVELS = ("passive", "detail", "debug", "info", "warning", "error", "critical")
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
    "vllm_model_impl": ("vllm", "transformers", "auto"),
    "log_level": _LOG_LEVELS,
    "log_level_replica": _LOG_LEVELS,
    "truncation_mode": ("keep_start", "keep_end"),
    "packing_strategy": ("bfd", "bfd_split", "bfd-requeue", "wrapped"),
    "dataloader_multiprocessing_context": ("fork", "spawn", "forkserver"),
    "train_sampling_strategy": ("random", "sequential", "group_by_length"),
}
_SFT_LOSSES = ("nll", "dft", "chunked_nll")


@with_config(extra="forbid")
class _Checkpointing(TypedDict, total=False):
    """Torch would find a wrong one only in the first update."""

    use_reentrant: bool
    preserve_rng_state: bool
    early_stop: bool
    determinism_check: Literal["default", "none"]
    every_n_layers: PositiveInt
    offload: bool
    selective: bool


_NARROWER_TYPES = BOUNDS | {
    "model_init_kwargs": dict[str, Any] | None,
    "gradient_checkpointing_kwargs": _Checkpointing | None,
}

_CHOOSING_LAYERS = ("layers_to_transform", "exclude_modules", "layer_replication")
"""PEFT's own ways, which take the place of `lora.top_layers`."""

_ANY_TYPE = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)


def _checked(section: str, options: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    types = {field.name: hints[field.name] for field in fields(kind) if field.init}
    checked = {}
    for key, value in options.items():
        if key not in types:
            raise UsageError(f"unknown key {section}.{key}. {suggest(key, types)}")
        for start, reason in UNSUPPORTED_VALUES.get(key, {}).items():
            if str(value).strip().lower().startswith(start):
                raise UsageError(f"{section}.{key} cannot be {value!r}: {reason}")
        if key in _NAMED_VALUES and not (value is None and getattr(kind, key) is None):
            spelling = {"True": "group", "False": "none"}.get(str(value), value) if key == "scale_rewards" else value
            names = _SFT_LOSSES if (key, kind) == ("loss_type", SFTConfig) else _NAMED_VALUES[key]
            checked[key] = one_of(spelling, names, f"{section}.{key}")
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


def _with_fixed(section: str, options: dict[str, Any], table: Table) -> dict[str, Any]:
    for key, (value, reason) in table.fixed.items():
        if options.get(key, value) != value:
            raise UsageError(f"{section}.{key} cannot be {options[key]!r}: {reason}")
    return options | {key: value for key, (value, _) in table.fixed.items()}


def _check_limits(options: Mapping[str, Any], algorithm: str) -> None:
    rows, passes = options["per_device_train_batch_size"], options.get("gradient_accumulation_steps", 1)
    ranks = int(os.environ.get("WORLD_SIZE", 1))
    per_update = "rows per process (trainer.per_device_train_batch_size x trainer.gradient_accumulation_steps)"
    check_limit(rows * passes, MAX_ROWS_PER_PROCESS, per_update)
    if algorithm != "grpo":
        return
    total, slices = options.get("generation_batch_size"), options.get("steps_per_generation") or passes
    sampled = total // ranks if total else rows * slices
    at_once = "answers sampled at once per process (trainer.generation_batch_size, or trainer.steps_per_generation)"
    check_limit(sampled, MAX_ROWS_PER_PROCESS, at_once)
    placeholders = f"rows of TRL's own (trainer.gradient_accumulation_steps x the {sampled:,} answers sampled at once)"
    check_limit(sampled * passes, MAX_PLACEHOLDERS, placeholders)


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
    # GRPO's trainer switches checkpointing off and on, and then hands these to torch, which does not know them.
    for key in {"selective", "offload", "every_n_layers"} & {*(options.get("gradient_checkpointing_kwargs") or ())}:
        raise UsageError(f"trainer.gradient_checkpointing_kwargs.{key} is only for SFT")
    low, high = (options.get(key, getattr(GRPOConfig, key)) for key in ("entropy_coef_min", "entropy_coef_max"))
    if low > high:
        raise UsageError(f"trainer.entropy_coef_min ({low}) is above trainer.entropy_coef_max ({high})")


def trainer_options(config: Config) -> dict[str, Any]:
    options = _checked("trainer", config.trainer, TRL_CONFIGS[config.algorithm])
    options = _with_fixed("trainer", options, TRAINER[config.algorithm])
    if options.get("model_init_kwargs"):
        options["model_init_kwargs"] = checked_loading(options["model_init_kwargs"])
    _check_limits(options, config.algorithm)
    if "trust_remote_code" in (loading := options.get("model_init_kwargs") or {}):
        # The tokenizer and the model's config must be trusted as far as its weights.
        options["trust_remote_code"] = loading["trust_remote_code"]
    for key in ("dataloader_persistent_workers", "dataloader_multiprocessing_context"):
        if options.get(key) and not options.get("dataloader_num_workers"):
            raise UsageError(f"trainer.{key} needs trainer.dataloader_num_workers")
    if options.get("mask_truncated_completions") and config.prompt.answers == "choice":
        raise UsageError("trainer.mask_truncated_completions would mask every choice, since none has an end token")
    if config.algorithm == "grpo":
        _check_sizes(options)
        _check_across_fields(options, config)
    return options


def lora_options(config: Config) -> dict[str, Any]:
    """Those that are PEFT's own, checked."""
    given = {key: value for key, value in config.lora.items() if key != "top_layers"}
    return _with_fixed("lora", _checked("lora", given, LoraConfig), LORA)


def lora_config(config: Config, layers: int = 0) -> LoraConfig:
    """`layers` is the model's number of them, once that is known."""
    options, top = lora_options(config), config.lora.get("top_layers")
    if top is not None and (type(top) is not int or top < 1):
        raise UsageError(f"lora.top_layers must be a whole number above 0, or null, not {top!r}")
    if top and top < layers and not any(options.get(key) is not None for key in _CHOOSING_LAYERS):
        # PEFT's `layers_to_transform` cannot go with "all-linear". A module's first numbered part is its layer.
        options["exclude_modules"] = rf"(?:(?!\d+\.)[^.]+\.)+(?:{'|'.join(map(str, range(layers - top)))})\..*"
    revision = (config.trainer.get("model_init_kwargs") or {}).get("revision")
    try:
        return LoraConfig(**options | {"revision": options.get("revision") or revision})
    except (ValueError, TypeError) as error:
        raise UsageError(f"lora: {error}") from None
