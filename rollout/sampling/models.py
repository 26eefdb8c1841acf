"""Loading a model and its tokenizer onto what this machine has."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig, GenerationConfig
from transformers.utils import logging

from pyre_sim.errors import UsageError
from rollout.sampling.quantisation import KEY, keep_weights_trainable, requested_quantisation

_STRETCHING = ("linear", "dynamic", "yarn")
"""The kinds of RoPE scaling whose factor a config's `max_position_embeddings` may leave out."""


def has_native_bf16() -> bool:
    """Emulated bf16 is slower than float32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def naming_failures(model: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise UsageError(f"cannot load {model!r} from a folder or the Hugging Face Hub: {reason}") from error


def load_tokenizer(model: str, **options: Any) -> Any:
    with naming_failures(model):
        return AutoTokenizer.from_pretrained(model, **options)


def load_model(model: str, bf16: bool, **options: Any) -> Any:
    """A quantised model is made on this process's own GPU, if it has one and `device_map` names no other place."""
    if quantisation := requested_quantisation(options):
        options[KEY] = BitsAndBytesConfig(**quantisation.stored())
    logging.disable_progress_bar()
    # cuDNN's attention builds and keeps a kernel graph for each new shape, and nearly every batch has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    with naming_failures(model):
        loaded = AutoModelForCausalLM.from_pretrained(
            model, **{"dtype": torch.bfloat16 if bf16 else torch.float32, **options}
        )
    keep_weights_trainable(loaded)
    return loaded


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


def stop_ids(model: str, tokenizer: Any, revision: str | None) -> tuple[int, ...]:
    listed = None
    # A model need not have a generation config.
    with suppress(OSError):
        listed = GenerationConfig.from_pretrained(model, revision=revision).eos_token_id
    return tuple(sorted({tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])} - {None}))
