"""A saved model or adapter as a policy, on the sampler that suits this machine."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING, AutoModelForCausalLM, AutoModelForImageTextToText
from transformers.utils import CONFIG_NAME, GENERATION_CONFIG_NAME, cached_file

from pyre_sim.errors import UsageError
from pyre_sim.user_files import validated
from pyre_sim.world import World
from rollout.output.display import say
from rollout.output.integrity import check_checkpoint_as_policy
from rollout.policies.adapter_config import CONFIG_FILE, read_adapter_config
from rollout.policies.adapter_folder import LOADING_FILE, RUN_CONFIG_FILE, Inherited, Loading, read_loading
from rollout.policies.adapter_tokenizer import TOKENIZER_FILES, adapter_tokenizer
from rollout.policies.adapter_weights import WEIGHT_FILES, attach, is_multimodal, read_weights, usual_key
from rollout.policies.model import ModelPolicy
from rollout.prompts.settings import SETTINGS_FILE, PromptSettings, read_settings
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.adapters import merge_plain_lora
from rollout.sampling.base import Sampler, Tokens
from rollout.sampling.cpu_layers import speed_up
from rollout.sampling.models import (
    context_of,
    end_ids,
    has_native_bf16,
    load_config,
    load_model,
    load_tokenizer,
    loads_text_part_alone,
    naming_failures,
    optional_json,
    stop_ids,
)
from rollout.sampling.quantisation import KEY, Quantisation
from rollout.sampling.transformers_sampler import TransformersSampler
from rollout.sampling.vllm_limits import TEXT_PART_ALONE, largest_rank, why_vllm_cannot
from rollout.sampling.vllm_sampler import start_engine, wants_vllm
from rollout.sampling.vllm_server import ServerSampler, fresh_name

SERVER_PATIENCE = 60.0
_EMBEDDINGS = re.compile(r"\.(embed_(tokens|in|out)|\w*embeddings|wte|lm_head)(\.(?!lora_)\w+)*\.weight$")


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
    trust_remote_code: bool = False
    """Only ever the user's word, never a file's."""

    @property
    def rank(self) -> int:
        return largest_rank(self.peft_config) if self.peft_config else 0

    @property
    def quantisation(self) -> Quantisation | None:
        return self.loading.quantization_config

    @property
    def base_options(self) -> dict[str, Any]:
        return {"revision": self.revision, "trust_remote_code": self.trust_remote_code}

    def base_config(self) -> Any:
        return load_config(self.base, **self.base_options)

    def tokenizer(self) -> Any:
        if self.adapter:
            return adapter_tokenizer(self.adapter, self.base, **self.base_options)
        return load_tokenizer(self.base, **self.base_options)

    def own_generation_config(self) -> dict[str, Any]:
        return optional_json(str(self.adapter), GENERATION_CONFIG_NAME) if self.adapter else {}

    def stop_ids(self, tokenizer: Any) -> Tokens:
        return tuple(sorted({*stop_ids(self.base, tokenizer, self.revision), *end_ids(self.own_generation_config())}))

    def dtype(self, precision: str) -> str:
        if precision != "auto":
            return precision
        return self.loading.dtype or ("bfloat16" if has_native_bf16() else "float32")

    def auto_class(self) -> Any:
        """The one that the adapter was made on. For some multimodal models, the usual one builds only the text part."""
        multimodal = self.adapter and is_multimodal(read_weights(self.adapter))
        if multimodal and type(self.base_config()) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            return AutoModelForImageTextToText
        return AutoModelForCausalLM

    def unusual_for_vllm(self, merged: bool = False) -> str | None:
        """What vLLM would skip among the adapter's weights, and so sample another model.

        An engine that is sent `merged` weights never reads the file, and only needs a place for each.
        """
        weights = read_weights(self.adapter) if self.adapter else {}
        for key, weight in weights.items():
            if merged:
                if _EMBEDDINGS.search(key) and len(weight) != self.base_config().get_text_config().vocab_size:
                    return f"vLLM holds the base model's vocabulary, and the adapter's {key} has another size"
            elif key != usual_key(key) or not any(part in key for part in (".lora_A.", ".lora_B.", ".lora_embedding_")):
                return f"vLLM cannot load the adapter's {key}"
        text_only = weights and not is_multimodal(weights)
        return TEXT_PART_ALONE if text_only and loads_text_part_alone(self.base, self.revision) else None


def find_saved_model(source: str, trust_remote_code: bool = False) -> SavedModel:
    def fetch(name: str) -> str | None:
        return cached_file(source, name, _raise_exceptions_for_missing_entries=False)

    check_checkpoint_as_policy(Path(source))
    with naming_failures(source):
        settings, recorded, config = map(fetch, (SETTINGS_FILE, LOADING_FILE, CONFIG_FILE))
        if settings and not recorded:
            fetch(RUN_CONFIG_FILE)
        if config and not any(map(fetch, WEIGHT_FILES)):
            raise UsageError(f"the adapter {source} has no weights: {WEIGHT_FILES[0]} is missing")
        for name in (*TOKENIZER_FILES, GENERATION_CONFIG_NAME) if config else ():
            fetch(name)
    prompt = read_settings(Path(settings)) if settings else PromptSettings()
    found = recorded or config
    folder = Path(found).parent.absolute() if found else None
    loading = read_loading(folder) if folder else Loading()
    if not (config and folder):
        _check_holds_a_model(Path(source))
        return SavedModel(source, None, None, None, prompt, bool(settings), loading, trust_remote_code)
    adapter = read_adapter_config(folder, source, ours=bool(settings))
    base = adapter.base_model_name_or_path
    return SavedModel(base, adapter.revision, folder, adapter, prompt, bool(settings), loading, trust_remote_code)


def _check_holds_a_model(folder: Path) -> None:
    if any((folder / name).exists() for name in WEIGHT_FILES):
        raise UsageError(f"{folder} has an adapter's weights, but no {CONFIG_FILE}")
    inner = sorted(str(path.parent) for path in folder.glob(f"*/{CONFIG_FILE}"))
    if inner and not (folder / CONFIG_NAME).exists():
        raise UsageError(f"{folder} has its adapters in subfolders, so name one: {', '.join(inner[:8])}")


def load_base(saved: SavedModel, precision: str, /, **options: Any) -> Any:
    """Quantised if it was in training. `options` are those of `from_pretrained`, and have the last word."""
    quantised = {KEY: saved.quantisation.stored()} if saved.quantisation else {}
    usual = {**saved.base_options, "dtype": getattr(torch, precision), **quantised}
    return load_model(saved.base, False, saved.auto_class(), **usual | options)


def with_adapter(model: Any, saved: SavedModel, trainable: bool = False) -> Any:
    """The one way in which an adapter gets onto a model, to be played, merged or trained."""
    assert saved.adapter
    adapted, replaced = attach(model, saved.peft_config, saved.adapter, trainable)
    adapted.active_peft_config.revision = saved.revision
    rows, tokens = len(model.get_input_embeddings().weight), len(saved.tokenizer())
    # Some base models' own tokenizers have a token or two more than their embeddings.
    if tokens > rows and tokens > len(load_tokenizer(saved.base, **saved.base_options)):
        raise UsageError(
            f"the tokenizer in {saved.adapter} has {tokens} tokens, but the model has embeddings for {rows}: "
            "save the adapter with save_embedding_layers=True"
        )
    if trainable:
        adapted.inherited = Inherited(replaced, saved.own_generation_config())
    return adapted


def _obstacle_to_vllm(saved: SavedModel, float32_on_gpu: bool) -> str | None:
    if not saved.adapter:
        return None
    quantised = bool(saved.quantisation)
    obstacle = why_vllm_cannot(saved.peft_config, float32_on_gpu=float32_on_gpu, quantised=quantised)
    return obstacle or saved.unusual_for_vllm()


def _check_fit(saved: SavedModel) -> None:
    """vLLM skips the weights that it has no place for, so the adapter is first tried on a model without storage."""
    with naming_failures(saved.base), torch.device("meta"):
        empty = saved.auto_class().from_config(saved.base_config(), trust_remote_code=saved.trust_remote_code)
    empty.name_or_path = saved.base
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*to a meta parameter")
        with_adapter(empty, saved)


def _refusal(obstacle: str) -> UsageError:
    return UsageError(f"{obstacle}: sample with transformers, or give vLLM the model that 'pyre-rl export' writes")


def _served(saved: SavedModel, url: str) -> Sampler:
    if obstacle := _obstacle_to_vllm(saved, float32_on_gpu=False):
        raise _refusal(obstacle)
    # The base model may be on the server's machine alone.
    if saved.adapter and optional_json(saved.base, CONFIG_NAME, saved.revision):
        _check_fit(saved)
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
        if saved.adapter:
            _check_fit(saved)
        adapter = str(saved.adapter) if saved.adapter else None
        with naming_failures(saved.base):
            return start_engine(
                saved.base, saved.revision, dtype, adapter, saved.rank, trust_remote_code=saved.trust_remote_code
            )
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
    trust_remote_code: bool = False,
) -> ModelPolicy:
    saved = find_saved_model(source, trust_remote_code)
    usual = saved.prompt.model_dump() if saved.has_prompt else world.prompt_defaults
    settings = validated(PromptSettings, {**usual, **prompt}, "prompt")
    if not (saved.has_prompt or world.prompt_defaults or {"style", "answers"} <= prompt.keys()):
        say(
            f"warning: {source} has no {SETTINGS_FILE}, so it gets the {settings.style} style, {settings.memory} "
            f"memory and {settings.answers} answers. If it was trained on others, give --style, --memory and --answers"
        )
    writer = PromptEncoder(world, settings, saved.tokenizer())
    if settings.history:
        writer.limit_context(context_of(saved.base_config()))
    engine = _served(saved, server) if server else _local(saved, precision, sampler)
    return ModelPolicy(writer, engine, temperature, saved.stop_ids(writer.tokenizer))
