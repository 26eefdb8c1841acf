"""A base model in 4 or 8 bits, with bitsandbytes (QLoRA)."""

import json
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from pyre_sim.errors import UsageError
from pyre_sim.user_files import Settings, validated

KEY = "quantization_config"


class Quantisation(Settings):
    """Transformers' `BitsAndBytesConfig`, which ignores a misspelt key and finds a bad value only while loading."""

    quant_method: Literal["bitsandbytes"] = "bitsandbytes"
    load_in_4bit: bool = False
    load_in_8bit: bool = False
    bnb_4bit_quant_type: Literal["fp4", "nf4"] = "fp4"
    bnb_4bit_use_double_quant: bool = False
    bnb_4bit_compute_dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    bnb_4bit_quant_storage: Literal["uint8", "int8", "float16", "bfloat16", "float32", "float64"] = "uint8"
    llm_int8_threshold: float = Field(default=6.0, ge=0)
    llm_int8_skip_modules: list[str] | None = None
    llm_int8_enable_fp32_cpu_offload: bool = False
    llm_int8_has_fp16_weight: bool = False

    @model_validator(mode="after")
    def _has_one_width(self) -> Self:
        if self.load_in_4bit == self.load_in_8bit:
            raise UsageError("set exactly one of load_in_4bit and load_in_8bit to true")
        return self

    @property
    def kind(self) -> str:
        return self.bnb_4bit_quant_type if self.load_in_4bit else "int8"

    def stored(self) -> dict[str, Any]:
        """What differs from transformers' defaults."""
        return self.model_dump(exclude_defaults=True)


def read_quantisation(given: Any, source: str) -> Quantisation | None:
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise UsageError(f"{source} must be a mapping, such as {{load_in_4bit: true}}, not {given!r}")
    # A model's config.json, which users copy from, repeats two keys with an underscore.
    public = {key: value for key, value in given.items() if not str(key).startswith("_") and value is not None}
    return validated(Quantisation, public, source)


def requested_quantisation(loading: Mapping[str, Any]) -> Quantisation | None:
    """What these options of `from_pretrained` ask for. Refuses what this machine could not load."""
    if misplaced := [key for key in loading if key in Quantisation.model_fields]:
        raise UsageError(f"trainer.model_init_kwargs.{misplaced[0]} belongs inside trainer.model_init_kwargs.{KEY}")
    quantisation = read_quantisation(loading.get(KEY), f"trainer.model_init_kwargs.{KEY}")
    if quantisation and find_spec("bitsandbytes") is None:
        raise UsageError("a quantised base model (QLoRA) needs bitsandbytes: install pyre-rl's 'qlora' extra")
    return quantisation


def quantisation_of(model: Any) -> Quantisation | None:
    """Of a loaded model. A checkpoint that another library quantised says so in its own config."""
    config: Any = getattr(model.config, KEY, None)
    if getattr(config, "quant_method", None) != "bitsandbytes":
        return None
    return read_quantisation(json.loads(config.to_json_string(use_diff=False)), f"the {KEY} of {model.name_or_path}")


def keep_weights_trainable(model: Any) -> None:
    """On a CPU with AVX512-BF16, the first pass that samples would repack each 4-bit weight for a bfloat16 kernel.

    That kernel has no backward pass, so no gradient would go through those layers again.
    """
    for part in model.modules():
        if hasattr(part, "support_avx512bf16_for_cpu"):
            part.support_avx512bf16_for_cpu = False
