"""The options that a run would not honour. A new run is refused them, and a stored one resumes with a warning."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import MISSING, fields
from typing import Any

import torch
from peft import LoraConfig
from transformers import Trainer, TrainingArguments

from train.config.schema import TRAINER_DEFAULTS, Config
from train.trl_bridge.option_table import ALSO_TRUE, LORA, NEEDS_PREPARING, NO_OP_STARTS, PREREQUISITES, TRAINER, Table
from train.trl_bridge.options import TRL_CONFIGS, lora_options


def _defaults(kind: Any) -> dict[str, Any]:
    return {
        field.name: field.default if field.default_factory is MISSING else field.default_factory()
        for field in fields(kind)
    }


def _unsupported(section: str, options: Mapping[str, Any], kind: Any, table: Table) -> Iterator[str]:
    defaults = _defaults(kind)
    for key, value in options.items():
        left_off = not (value or defaults[key]) and key not in ("data_seed", "local_rank")
        if key in table.unsupported and not left_off and value not in (defaults[key], ALSO_TRUE.get(key, MISSING)):
            yield f"{section}.{key}={value!r} is not supported: {table.unsupported[key]}"


def _lacking_prerequisites(config: Config, options: Mapping[str, Any]) -> Iterator[str]:
    defaults, ours = _defaults(TRL_CONFIGS[config.algorithm]), TRAINER_DEFAULTS[config.algorithm]
    for keys, needed, is_met in PREREQUISITES:
        for key in keys.split():
            changed = key in options and options[key] not in (defaults[key], ours.get(key, MISSING), {})
            if changed and not is_met(defaults | dict(options)):
                yield f"trainer.{key} has no effect without {needed}"


def unsupported_options(config: Config, options: Mapping[str, Any]) -> Iterator[str]:
    """`options` are the checked `trainer.*`."""
    yield from _unsupported("trainer", options, TRL_CONFIGS[config.algorithm], TRAINER[config.algorithm])
    lora = lora_options(config)
    yield from _unsupported("lora", lora, LoraConfig, LORA)
    yield from _lacking_prerequisites(config, options)
    if lora.get("lora_dropout") and options.get("disable_dropout"):
        yield "lora.lora_dropout has no effect without trainer.disable_dropout=false"
    if lora.get("init_lora_weights") == "eva":
        yield f"lora.init_lora_weights=eva is not supported: {NEEDS_PREPARING}"


def spoilt_reference(options: Mapping[str, Any], adapter: LoraConfig, is_new: bool) -> Iterator[str]:
    """TRL's reference is the model with a new adapter off, or with a second copy of a starting one."""
    if not options.get("beta"):
        return
    start = adapter.init_lora_weights
    # Making that copy repeats the start, which matters only if it changes the base model.
    if start not in (*NO_OP_STARTS, "eva") and (is_new or start):
        yield f"with lora.init_lora_weights={start}, trainer.beta would pull away from the starting model"
    if adapter.bias != "none":
        yield "lora.bias trains the base model's own biases, so the reference of trainer.beta would move with them"


def _optimizer_settings(args: TrainingArguments, **changes: Any) -> dict[str, Any]:
    changed = copy(args)
    vars(changed).update(changes)
    return Trainer.get_optimizer_cls_and_kwargs(changed, torch.nn.Identity())[1]


def unread_optim_args(args: TrainingArguments, options: Mapping[str, Any]) -> Iterator[str]:
    """Transformers drops those that it does not look for."""
    pairs = args.optim_args.split(",") if args.optim_args else []
    for pair in pairs:
        without = _optimizer_settings(args, optim_args=",".join(other for other in pairs if other != pair))
        if options.get("optim") == "muon" or without == _optimizer_settings(args):
            yield f"{pair.strip()!r} in trainer.optim_args has no effect with this trainer.optim"


def unread_adam_options(args: TrainingArguments, options: Mapping[str, Any]) -> Iterator[str]:
    """These only deserve a warning: a config that tunes them may be tried with another optimizer."""
    for key in ("adam_beta1", "adam_beta2", "adam_epsilon"):
        default = getattr(TrainingArguments, key)
        if options.get(key, default) == default or (key, options.get("optim")) == ("adam_beta1", "muon"):
            continue
        if _optimizer_settings(args, **{key: default}) == _optimizer_settings(args):
            yield f"trainer.{key} has no effect with 'trainer.optim: {options['optim']}'"
