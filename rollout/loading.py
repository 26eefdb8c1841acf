"""Policies by name: a scripted one, a run's folder, or a model or adapter in a folder or on the Hub."""

from collections.abc import Mapping
from math import isfinite
from pathlib import Path
from typing import Any

from pyre_sim.errors import UsageError, one_of, suggest
from pyre_sim.user_files import validated
from pyre_sim.world import World
from rollout.model_policy import ModelPolicy
from rollout.policy import Policy, ScriptedPolicy
from rollout.prompts import SETTINGS_FILE, Prompter, PromptSettings, read_settings

ADAPTER_FOLDER = "adapter"
PRECISIONS = ("auto", "float32", "bfloat16")


def load_policy(
    name: str | Path,
    world: World,
    *,
    prompt: Mapping[str, Any] | None = None,
    temperature: float = 1.0,
    precision: str = "auto",
) -> Policy:
    """An adapter is prompted as it was trained, but for the settings in `prompt`."""
    if isinstance(name, str) and name.lower() in world.scripted_policies:
        return ScriptedPolicy(world, name.lower())
    if not (isfinite(temperature) and temperature >= 0):
        raise UsageError(f"the temperature must be 0 or more, not {temperature}")
    return _load_model_policy(
        _locate(str(name), world), world, prompt or {}, temperature, one_of(precision, PRECISIONS, "precision")
    )


def _locate(name: str, world: World) -> str:
    folder = Path(name).expanduser()
    if (folder / ADAPTER_FOLDER).is_dir():
        return str(folder / ADAPTER_FOLDER)
    if (folder / "run.json").exists():
        raise UsageError(f"the run in {name} has no adapter yet: finish it with 'pyre-rl train --resume'")
    if folder.is_dir():
        return str(folder)
    if name.count("/") != 1 or folder.parent.is_dir():
        raise UsageError(
            f"unknown policy {name!r}: it is no scripted policy, folder or Hub id (owner/name). "
            + suggest(name, world.scripted_policies)
        )
    return name


def _load_model_policy(
    source: str, world: World, prompt: Mapping[str, Any], temperature: float, precision: str
) -> ModelPolicy:
    # Imported here, so that scripted policies start without torch.
    import torch
    from peft import PeftConfig, PeftModel
    from transformers.utils import cached_file

    from rollout.models import has_native_bf16, load_model, load_tokenizer, naming_failures, stop_ids
    from rollout.transformers_sampler import TransformersSampler

    with naming_failures(source):
        stored, adapter = (
            cached_file(source, file, _raise_exceptions_for_missing_entries=False)
            for file in (SETTINGS_FILE, "adapter_config.json")
        )
        base = PeftConfig.from_pretrained(source).base_model_name_or_path if adapter else source
    trained_with = read_settings(Path(stored)) if stored else PromptSettings()
    settings = validated(PromptSettings, {**trained_with.model_dump(), **prompt}, "prompt")
    prompter = Prompter(world, settings, load_tokenizer(base))
    model = load_model(base, bf16=has_native_bf16() if precision == "auto" else precision == "bfloat16")
    if adapter:
        with naming_failures(source):
            model = PeftModel.from_pretrained(model, source)
    sampler = TransformersSampler(model.to("cuda" if torch.cuda.is_available() else "cpu"))
    return ModelPolicy(prompter, sampler, temperature, stop_ids(prompter.tokenizer, model.generation_config))
