"""What a run takes for the options of `trainer` and `lora` that its config leaves out."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from peft import LoraConfig

from train.trl_bridge.option_table import ALSO_TRUE, LORA, TRAINER, Table
from train.trl_bridge.options import TRL_CONFIGS


def _defaults(kind: Any, table: Table) -> dict[str, Any]:
    library = {field.name: field.default for field in fields(kind) if field.default is not MISSING}
    ours = {key: value for key, value in ALSO_TRUE.items() if key in library}
    return library | ours | {key: value for key, (value, _) in table.fixed.items()}


def option_defaults(algorithm: str, record: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """By section. The run's `record` says how the defaults that depend on its machine came out."""
    trainer = _defaults(TRL_CONFIGS[algorithm], TRAINER[algorithm])
    trainer["bf16"] = record.get("precision") == "bfloat16"
    trainer["ddp_find_unused_parameters"] = False
    if algorithm == "grpo":
        trainer["use_vllm"] = record.get("sampler", "transformers") != "transformers"
        trainer["vllm_importance_sampling_mode"] = "token_truncate"
    return {"trainer": trainer, "lora": _defaults(LoraConfig, LORA)}
