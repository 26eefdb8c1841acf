"""A saved model or adapter as a policy, on the sampler that suits this machine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import PeftConfig, PeftModel
from transformers.utils import cached_file

from pyre_sim.user_files import validated
from pyre_sim.world import World
from rollout.output.display import say
from rollout.policies.model import ModelPolicy
from rollout.prompts.settings import SETTINGS_FILE, PromptSettings, read_settings
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.adapters import merge_plain_lora
from rollout.sampling.base import Sampler
from rollout.sampling.cpu_layers import speed_up
from rollout.sampling.models import has_native_bf16, load_model, load_tokenizer, naming_failures, stop_ids
from rollout.sampling.transformers_sampler import TransformersSampler
from rollout.sampling.vllm_sampler import start_engine, wants_vllm
from rollout.sampling.vllm_server import ServerSampler, fresh_name

ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
SERVER_PATIENCE = 60.0


class SavedModel(NamedTuple):
    base: str
    revision: str | None
    adapter: Path | None
    """A local folder, even for an adapter from the Hub."""
    rank: int
    prompt: PromptSettings


def find_saved_model(source: str) -> SavedModel:
    with naming_failures(source):
        settings, config, _ = (
            cached_file(source, name, _raise_exceptions_for_missing_entries=False)
            for name in (SETTINGS_FILE, *ADAPTER_FILES)
        )
        adapter = PeftConfig.from_pretrained(source) if config else None
    prompt = read_settings(Path(settings)) if settings else PromptSettings()
    if adapter is None:
        return SavedModel(source, None, None, 0, prompt)
    return SavedModel(
        adapter.base_model_name_or_path,
        adapter.revision,
        Path(config).parent.absolute(),
        getattr(adapter, "r", 0),
        prompt,
    )


def _served(saved: SavedModel, url: str) -> Sampler:
    sampler = ServerSampler(url, saved.base, SERVER_PATIENCE)
    if saved.adapter:
        name = fresh_name()
        sampler.load(name, saved.adapter)
        sampler.use(name, saved.adapter)
    return sampler


def _local(saved: SavedModel, precision: str, sampler: str) -> Sampler:
    bf16, has_gpu = has_native_bf16() if precision == "auto" else precision == "bfloat16", torch.cuda.is_available()
    use_vllm, reason = wants_vllm({"vllm": True, "transformers": False}.get(sampler), has_gpu)
    say(f"Sampling with {'vllm' if use_vllm else 'transformers'}, because {reason}.")
    if use_vllm:
        adapter = str(saved.adapter) if saved.adapter else None
        return start_engine(saved.base, saved.revision, "bfloat16" if bf16 else "float32", adapter, saved.rank)
    model = load_model(saved.base, bf16, revision=saved.revision)
    if saved.adapter:
        with naming_failures(str(saved.adapter)):
            model = PeftModel.from_pretrained(model, saved.adapter)
        merge_plain_lora(model)
    model = model.to("cuda" if has_gpu else "cpu").requires_grad_(False)
    speed_up(model)
    return TransformersSampler(model)


def load_model_policy(
    source: str,
    world: World,
    prompt: Mapping[str, Any],
    temperature: float,
    precision: str,
    sampler: str,
    server: str | None,
) -> ModelPolicy:
    saved = find_saved_model(source)
    settings = validated(PromptSettings, {**saved.prompt.model_dump(), **prompt}, "prompt")
    writer = PromptEncoder(world, settings, load_tokenizer(saved.base, revision=saved.revision))
    engine = _served(saved, server) if server else _local(saved, precision, sampler)
    return ModelPolicy(writer, engine, temperature, stop_ids(saved.base, writer.tokenizer, saved.revision))
