"""An adapter's `adapter_config.json`, and the kinds of adapter that cannot run here as they were trained."""

import json
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any

from peft import PeftConfig

from pyre_sim.errors import UsageError
from rollout.sampling.models import naming_failures

CONFIG_FILE = "adapter_config.json"

NOT_PER_TOKEN = ("ADAPTION_PROMPT", "LILY", "POLY", "SHADOW", "XLORA")
"""Our samplers share a prompt's tokens among sequences, so an adapter must treat each token by itself."""
REFUSED_SETTINGS = {
    "alora_invocation_tokens": "it switches on partway through a prompt, which our samplers cannot do",
    "arrow_config": "it only routes among other adapters",
    "megatron_config": "it needs Megatron, and names a module to import",
}
UNREPEATABLE_STARTS = ("pissa_niter", "corda", "astra", "lora_ga")
"""These change the base model's weights, by chance or by data that the adapter does not hold."""


def read_adapter_config(folder: Path, name: str, ours: bool) -> Any:
    """PEFT's config. `ours` says that pyre-rl trained the adapter."""
    with naming_failures(name, CONFIG_FILE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unexpected keyword arguments")
        written = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8-sig"))
        config = PeftConfig.from_peft_type(**written)
    if obstacle := _obstacle(config, written, ours):
        raise UsageError(f"cannot use the adapter {name}: {obstacle}")
    return config


def _obstacle(config: Any, written: dict[str, Any], ours: bool) -> str | None:
    kind = written.get("peft_type")
    if not kind:
        return f"its {CONFIG_FILE} has no peft_type"
    if config.is_prompt_learning:
        return f"a {kind} adapter changes no weights, and our samplers cannot add its virtual tokens"
    if kind in NOT_PER_TOKEN:
        return f"our samplers cannot run a {kind} adapter"
    if config.task_type not in (None, "CAUSAL_LM"):
        return f"its task_type is {written['task_type']}, and a policy's is CAUSAL_LM"
    if not (isinstance(config.base_model_name_or_path, str) and config.base_model_name_or_path.strip()):
        return f"its {CONFIG_FILE} names no base model: set base_model_name_or_path there"
    known = {field.name for field in fields(config)}
    for key, value in written.items():
        if value and key in REFUSED_SETTINGS:
            return f"it sets {key}: {REFUSED_SETTINGS[key]}"
        if value and key not in known:
            return f"the installed PEFT would ignore its {key}={value!r}. If that changes nothing, delete the key"
    start = str(written.get("init_lora_weights"))
    if start.lower().startswith(UNREPEATABLE_STARTS) and not ours:
        return (
            f"its start, init_lora_weights={start}, changed the base model in a way that cannot be repeated. "
            "Save it as a plain LoRA, with PEFT's path_initial_model_for_weight_conversion"
        )
    return None
