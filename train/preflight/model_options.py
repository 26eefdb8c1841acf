"""The loader's and the adapter's options, against this model and this device."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from peft.utils.other import get_pattern_key

from pyre_sim.errors import UsageError, suggest
from pyre_sim.limits import check_limit
from rollout.sampling.models import layer_count
from train.preflight.model_sizes import blank_base
from train.preflight.plan import Plan
from train.trl_bridge.bounds import MAX_LAYERS
from train.trl_bridge.loader_options import HONOURED, SECTION, UNSUPPORTED, config_overrides
from train.trl_bridge.options import lora_options

_NAMING_MODULES = ("target_modules", "exclude_modules", "modules_to_save", "target_parameters")
_PATTERNS = ("rank_pattern", "alpha_pattern")


def _is_the_runs_device(place: Any, plan: Plan) -> bool:
    # With more GPUs in sight than the run uses, "auto" would spread the model over them.
    if place == "auto" and torch.cuda.device_count() > (plan.device == "cuda"):
        return False
    if plan.device == "cpu":
        return place in ("cpu", "auto")
    return plan.learner.ranks == 1 and place in ("cuda", "cuda:0", 0, "auto")


def unsupported_loading(plan: Plan) -> Iterator[str]:
    loading = plan.loading
    for key, value in loading.items():
        if key in UNSUPPORTED and value:
            yield f"{SECTION}.{key} is not supported: {UNSUPPORTED[key]}"
    if plan.device == "cpu" and plan.config.trainer.get("fp16") and plan.args.fp16:
        yield "trainer.fp16 has no effect without a GPU"
    if loading.get("low_cpu_mem_usage") is False:
        yield f"{SECTION}.low_cpu_mem_usage=False is not supported: transformers ignores it"
    if (places := loading.get("device_map")) is not None:
        whole = places.get("") if isinstance(places, dict) and len(places) == 1 else places
        if not _is_the_runs_device(whole, plan):
            yield (
                f"{SECTION}.device_map={places!r} is not supported: this run holds the whole model on "
                f"{plan.device}, in each process. trainer.use_cpu and the launcher choose the device"
            )


def check_loading(plan: Plan) -> None:
    attention = plan.loading.get("attn_implementation", "")
    if plan.device == "cpu" and attention.startswith(("flash", "flex")):
        raise UsageError(f"'{SECTION}.attn_implementation: {attention}' cannot train on a CPU: use sdpa or eager")
    if plan.device == "cpu" and plan.learner.options.get("activation_offloading"):
        raise UsageError("trainer.activation_offloading needs a GPU")
    if plan.device == "cpu" and (plan.learner.options.get("gradient_checkpointing_kwargs") or {}).get("offload"):
        raise UsageError("trainer.gradient_checkpointing_kwargs.offload needs a GPU")
    overrides = config_overrides(plan.loading)
    for key in overrides:
        if not hasattr(plan.model_config, key):
            known = [*HONOURED, *plan.model_config.to_dict()]
            raise UsageError(f"unknown key {SECTION}.{key}. {suggest(key, known)}")
    if overrides:
        try:
            blank_base(plan)
        except UsageError as error:
            raise UsageError(f"with {SECTION} {overrides}: {error}") from error


def loading_warnings(plan: Plan) -> Iterator[str]:
    if changed := [key for key in config_overrides(plan.loading) if key != "use_cache" and "drop" not in key]:
        yield (
            f"{SECTION} changes the model's {', '.join(changed)} for this run alone. vLLM, and commands that load "
            "the adapter later, read the model's own config.json"
        )


def _is_named(name: str, modules: Iterable[str]) -> bool:
    return any(module == name or module.endswith(f".{name}") for module in modules)


def _check_layers(key: str, layers: Iterable[int], count: int) -> None:
    if count and (highest := max(layers, default=0)) >= count:
        raise UsageError(f"lora.{key} names layer {highest}, but the model's layers are 0 to {count - 1}")


def unmatched_lora_options(plan: Plan) -> Iterator[str]:
    """PEFT is content if one of several names matches, so a misspelt one would go untrained."""
    lora = lora_options(plan.config)
    lists = {key: lora[key] for key in _NAMING_MODULES if isinstance(lora.get(key), list)}
    patterns = {key: lora[key] for key in _PATTERNS if lora.get(key)}
    if isinstance(excluded := lora.get("exclude_modules"), str):
        patterns["exclude_modules"] = [excluded]
    ranges, chosen = lora.get("layer_replication") or [], lora.get("layers_to_transform")
    if plan.config.adapter or not (lists or patterns or ranges or chosen):
        return
    model = blank_base(plan)
    _check_layers("layer_replication", (end - 1 for _, end in ranges), layer_count(model))
    layers = sum(end - start for start, end in ranges) or layer_count(model)
    check_limit(layers, MAX_LAYERS, "layers (lora.layer_replication)")
    _check_layers("layers_to_transform", [chosen] if isinstance(chosen, int) else chosen or [], layers)
    names = [name for name, _ in (*model.named_modules(), *model.named_parameters())]
    # PEFT translates the names that experts had before transformers fused them.
    if ranges or any(".experts" in name for name in names):
        return
    unmatched = [(key, name) for key, given in lists.items() for name in given if not _is_named(name, names)]
    for key, given in patterns.items():
        for pattern in given:
            try:
                if not any(get_pattern_key([pattern], name) == pattern for name in names):
                    unmatched.append((key, pattern))
            except re.error as error:
                raise UsageError(f"lora.{key}: {pattern!r} is not a regular expression: {error}") from None
    for key, name in unmatched:
        nearest = suggest(name, dict.fromkeys(name.rpartition(".")[2] for name in names if name))
        yield f"{name!r} in lora.{key} matches nothing in {plan.config.model}. {nearest}"
