"""Loading a model and its tokenizer onto what this machine has."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from transformers import (
    CONFIG_MAPPING,
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    BitsAndBytesConfig,
)
from transformers.utils import CONFIG_NAME, GENERATION_CONFIG_NAME, cached_file, logging

from pyre_sim.errors import UsageError
from rollout.sampling.quantisation import KEY, keep_weights_trainable, requested_quantisation

_NO_REMOTE_CODE: dict[str, Any] = {"trust_remote_code": False}
"""Left unsaid, transformers would ask on the terminal."""
_STRETCHING = ("linear", "dynamic", "yarn")
"""The kinds of RoPE scaling whose factor a config's `max_position_embeddings` may leave out."""


def has_native_bf16() -> bool:
    """Emulated bf16 is slower than float32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def some_of(names: Collection[str]) -> str:
    first, *others = sorted(names)
    return f"{first} and {len(others)} more" if others else first


@contextmanager
def naming_failures(model: str, file: str | None = None) -> Iterator[None]:
    """A damaged file raises whatever its reader does, down to a bare `Exception` from the tokenizers library."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        if "trust_remote_code" in str(error):
            reason = (
                "it comes with Python code of its own. To run that code, give --trust-remote-code, "
                "or set trainer.trust_remote_code=true for training"
            )
        elif file := file or _damaged_file(Path(model)):
            reason = f"{file}: {reason}"
        raise UsageError(f"cannot load {model!r} from a folder or the Hugging Face Hub: {reason}") from error


def _damaged_file(folder: Path) -> str | None:
    """The libraries' errors do not say which file they were reading."""
    for path in sorted([*folder.glob("*.safetensors"), *folder.glob("*.json")]):
        try:
            json.loads(path.read_text(encoding="utf-8")) if path.suffix == ".json" else safe_open(path, "pt")
        except (OSError, ValueError, SafetensorError):
            return path.name
    return None


def load_config(model: str, **options: Any) -> Any:
    with naming_failures(model):
        return AutoConfig.from_pretrained(model, **_NO_REMOTE_CODE | options)


def load_tokenizer(model: str, **options: Any) -> Any:
    with naming_failures(model):
        tokenizer = AutoTokenizer.from_pretrained(model, **_NO_REMOTE_CODE | options)
    # Without its vocabulary's file, transformers makes one that holds only the special tokens, and perhaps a space.
    if len(tokenizer) <= len({*tokenizer.added_tokens_decoder, *tokenizer.all_special_ids}) + 1:
        raise UsageError(f"the tokenizer of {model} has no vocabulary: a file such as tokenizer.json is missing")
    return tokenizer


def load_model(model: str, bf16: bool, auto_class: Any = AutoModelForCausalLM, **options: Any) -> Any:
    """A quantised model is made on this process's own GPU, if it has one and `device_map` names no other place."""
    if quantisation := requested_quantisation(options):
        options[KEY] = BitsAndBytesConfig(**quantisation.stored())
    logging.disable_progress_bar()
    # cuDNN's attention builds and keeps a kernel graph for each new shape, and nearly every batch has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    options = {"dtype": torch.bfloat16 if bf16 else torch.float32, **_NO_REMOTE_CODE, **options}
    with naming_failures(model):
        # Wrong shapes are then reported, and refused below by name.
        reporting = {"output_loading_info": True, "ignore_mismatched_sizes": True}
        loaded, report = auto_class.from_pretrained(model, **options | reporting)
    if getattr(loaded, "_hf_peft_config_loaded", False):
        raise UsageError(f"{model} holds an adapter, where a whole model is needed: merge it with 'pyre-rl export'")
    _check_whole(model, report)
    keep_weights_trainable(loaded)
    return loaded


def _check_whole(model: str, report: Mapping[str, Any]) -> None:
    """Transformers draws at random the weights that it does not find."""
    if unmerged := [key for key in report["unexpected_keys"] if ".lora_" in key]:
        raise UsageError(f"{model} was saved with an adapter that is not merged: it has {some_of(unmerged)}")
    if missing := report["missing_keys"]:
        raise UsageError(f"{model} lacks weights that its config.json calls for: {some_of(missing)}")
    if misshapen := [key for key, *_ in report["mismatched_keys"]]:
        raise UsageError(f"{model} has weights of other shapes than its config.json calls for: {some_of(misshapen)}")


def layer_count(model: Any) -> int:
    return getattr(model.config.get_text_config(), "num_hidden_layers", 0)


def context_of(model_config: Any) -> int | None:
    """The tokens that the model can read. None if its config sets no limit."""
    config = model_config.get_text_config()
    stated = getattr(config, "max_position_embeddings", None)
    rope = getattr(config, "rope_parameters", None) or {}
    if stated and rope.get("rope_type") in _STRETCHING:
        unstretched = rope.get("original_max_position_embeddings") or stated
        return max(stated, int(unstretched * (rope.get("factor") or 1)))
    return stated


def optional_json(model: str, name: str, revision: str | None = None) -> dict[str, Any]:
    """The content of a file that the model need not have."""
    try:
        path = cached_file(model, name, revision=revision)
    except OSError:
        return {}
    with naming_failures(model, name):
        return dict(json.loads(Path(path).read_text(encoding="utf-8-sig"))) if path else {}


def loads_text_part_alone(model: str, revision: str | None) -> bool:
    """Whether it is multimodal, and `AutoModelForCausalLM` builds only its language model, under shorter names."""
    kind = optional_json(model, CONFIG_NAME, revision).get("model_type")
    if kind not in CONFIG_MAPPING or (whole := CONFIG_MAPPING[kind]) not in MODEL_FOR_CAUSAL_LM_MAPPING:
        return False
    return MODEL_FOR_CAUSAL_LM_MAPPING[whole].config_class is whole.sub_configs.get("text_config")


def end_ids(config: Mapping[str, Any]) -> list[int]:
    listed = config.get("eos_token_id")
    return [token for token in (listed if isinstance(listed, list) else [listed]) if token is not None]


def stop_ids(model: str, tokenizer: Any, revision: str | None) -> tuple[int, ...]:
    config = optional_json(model, GENERATION_CONFIG_NAME, revision) or optional_json(model, CONFIG_NAME, revision)
    return tuple(sorted({tokenizer.eos_token_id, *end_ids(config)} - {None}))
