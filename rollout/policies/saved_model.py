"""A saved model or adapter as a policy, on the sampler that suits this machine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import PeftConfig, PeftModel
from transformers import AutoConfig
from transformers.utils import cached_file

from pyre_sim.errors import UsageError
from pyre_sim.user_files import validated
from pyre_sim.world import World
from rollout.output.display import say
from rollout.policies.adapter_folder import LOADING_FILE, RUN_CONFIG_FILE, Loading, read_loading
from rollout.policies.model import ModelPolicy
from rollout.prompts.settings import SETTINGS_FILE, PromptSettings, read_settings
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.adapters import merge_plain_lora
from rollout.sampling.base import Sampler
from rollout.sampling.cpu_layers import speed_up
from rollout.sampling.models import context_of, has_native_bf16, load_model, load_tokenizer, naming_failures, stop_ids
from rollout.sampling.quantisation import KEY, Quantisation
from rollout.sampling.transformers_sampler import TransformersSampler
from rollout.sampling.vllm_limits import largest_rank, why_vllm_cannot
from rollout.sampling.vllm_sampler import start_engine, wants_vllm
from rollout.sampling.vllm_server import ServerSampler, fresh_name

ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
SERVER_PATIENCE = 60.0


class SavedModel(NamedTuple):
    base: str
    revision: str | None
    adapter: Path | None
    """A local folder, even for an adapter from the Hub."""
    peft_config: Any
    prompt: PromptSettings
    has_prompt: bool
    """Whether `prompt` was stored with the model. Otherwise it holds the defaults."""
    loading: Loading
    own_tokenizer: str | None
    """The folder or Hub id of the tokenizer that was saved with our adapter."""

    @property
    def rank(self) -> int:
        return largest_rank(self.peft_config) if self.peft_config else 0

    @property
    def quantisation(self) -> Quantisation | None:
        return self.loading.quantization_config

    def tokenizer(self) -> Any:
        if self.own_tokenizer:
            return load_tokenizer(self.own_tokenizer)
        return load_tokenizer(self.base, revision=self.revision)

    def dtype(self, precision: str) -> str:
        if precision != "auto":
            return precision
        return self.loading.dtype or ("bfloat16" if has_native_bf16() else "float32")


def find_saved_model(source: str) -> SavedModel:
    def fetch(name: str) -> str | None:
        return cached_file(source, name, _raise_exceptions_for_missing_entries=False)

    with naming_failures(source):
        settings, recorded, config, _ = map(fetch, (SETTINGS_FILE, LOADING_FILE, *ADAPTER_FILES))
        if settings and not recorded:
            fetch(RUN_CONFIG_FILE)
        adapter = PeftConfig.from_pretrained(source) if config else None
        own_tokenizer = source if recorded and fetch("tokenizer_config.json") else None
    prompt = read_settings(Path(settings)) if settings else PromptSettings()
    found = recorded or config
    folder = Path(found).parent.absolute() if found else None
    loading = read_loading(folder) if folder else Loading()
    if adapter is None:
        return SavedModel(source, None, None, None, prompt, bool(settings), loading, None)
    base = adapter.base_model_name_or_path
    return SavedModel(base, adapter.revision, folder, adapter, prompt, bool(settings), loading, own_tokenizer)


def load_base(saved: SavedModel, dtype: str) -> Any:
    """Quantised if it was in training."""
    quantised = {KEY: saved.quantisation.stored()} if saved.quantisation else {}
    return load_model(saved.base, False, revision=saved.revision, dtype=getattr(torch, dtype), **quantised)


def with_adapter(model: Any, saved: SavedModel) -> Any:
    with naming_failures(str(saved.adapter)):
        return PeftModel.from_pretrained(model, saved.adapter)


def _obstacle_to_vllm(saved: SavedModel, float32_on_gpu: bool) -> str | None:
    if not saved.adapter:
        return None
    return why_vllm_cannot(saved.peft_config, float32_on_gpu=float32_on_gpu, quantised=bool(saved.quantisation))


def _refusal(obstacle: str) -> UsageError:
    return UsageError(f"{obstacle}: sample with transformers, or give vLLM the model that 'pyre-rl export' writes")


def _served(saved: SavedModel, url: str) -> Sampler:
    if obstacle := _obstacle_to_vllm(saved, float32_on_gpu=False):
        raise _refusal(obstacle)
    sampler = ServerSampler(url, saved.base, SERVER_PATIENCE)
    if saved.adapter:
        name = fresh_name()
        sampler.load(name, saved.adapter)
        sampler.use(name, saved.adapter)
    return sampler


def _local(saved: SavedModel, precision: str, sampler: str) -> Sampler:
    dtype, has_gpu = saved.dtype(precision), torch.cuda.is_available()
    obstacle = _obstacle_to_vllm(saved, float32_on_gpu=has_gpu and dtype == "float32")
    if obstacle and sampler == "vllm":
        raise _refusal(obstacle)
    use_vllm, reason = wants_vllm({"vllm": True, "transformers": False}.get(sampler), has_gpu)
    if use_vllm and obstacle:
        use_vllm, reason = False, obstacle
    say(f"Sampling with {'vllm' if use_vllm else 'transformers'}, because {reason}.")
    if use_vllm:
        adapter = str(saved.adapter) if saved.adapter else None
        return start_engine(saved.base, saved.revision, dtype, adapter, saved.rank)
    model = load_base(saved, dtype)
    if saved.adapter:
        model = with_adapter(model, saved)
        merge_plain_lora(model)
    # Quantised weights are made on their device.
    if not saved.quantisation:
        model = model.to("cuda" if has_gpu else "cpu")
    speed_up(model.requires_grad_(False))
    local = TransformersSampler(model)
    if saved.quantisation:
        local.precision = f"{local.precision}+{saved.quantisation.kind}"
    return local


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
    usual = saved.prompt.model_dump() if saved.has_prompt else world.prompt_defaults
    settings = validated(PromptSettings, {**usual, **prompt}, "prompt")
    if not (saved.has_prompt or world.prompt_defaults or {"style", "answers"} <= prompt.keys()):
        say(
            f"warning: {source} has no {SETTINGS_FILE}, so it gets the {settings.style} style, {settings.memory} "
            f"memory and {settings.answers} answers. If it was trained on others, give --style, --memory and --answers"
        )
    writer = PromptEncoder(world, settings, saved.tokenizer())
    if settings.history:
        with naming_failures(saved.base):
            writer.limit_context(context_of(AutoConfig.from_pretrained(saved.base, revision=saved.revision)))
    engine = _served(saved, server) if server else _local(saved, precision, sampler)
    return ModelPolicy(writer, engine, temperature, stop_ids(saved.base, writer.tokenizer, saved.revision))
