"""Which adapters vLLM can run beside its base model."""

from typing import Any

LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
UNSUPPORTED = (
    "use_dora",
    "modules_to_save",
    "lora_bias",
    "trainable_token_indices",
    "layer_replication",
    "alora_invocation_tokens",
    "use_bdlora",
    "use_qalora",
    "kasa_config",
)
PLAIN_STARTS = ("gaussian", "eva", "orthogonal", "mica")
"""The other named values of `init_lora_weights` change the base model too."""
TEXT_PART_ALONE = "vLLM runs the whole multimodal model, and the adapter's weights are named for its text part alone"


def largest_rank(adapter: Any) -> int:
    """`adapter` is PEFT's config."""
    return max([getattr(adapter, "r", 0), *(getattr(adapter, "rank_pattern", None) or {}).values()])


def engine_rank(rank: int) -> int:
    """vLLM's `max_lora_rank` takes only a few values."""
    return min((size for size in LORA_RANKS if size >= rank), default=rank)


def why_vllm_cannot(adapter: Any, *, float32_on_gpu: bool = False, quantised: bool = False) -> str | None:
    """None if it can run this adapter, given as PEFT's config."""
    if quantised:
        return "vLLM would not quantise the base model as training does"
    if adapter.peft_type != "LORA":
        return "vLLM runs only LoRA adapters"
    settings = [key for key in UNSUPPORTED if getattr(adapter, key, None)]
    if adapter.bias != "none":
        settings.append("bias")
    if isinstance(adapter.init_lora_weights, str) and adapter.init_lora_weights.lower() not in PLAIN_STARTS:
        settings.append("init_lora_weights")
    if settings:
        return f"vLLM cannot run an adapter with lora.{settings[0]}={getattr(adapter, settings[0])}"
    if largest_rank(adapter) > LORA_RANKS[-1]:
        return f"vLLM cannot run an adapter of a rank above {LORA_RANKS[-1]}"
    return "vLLM cannot run an adapter in float32 on a GPU" if float32_on_gpu else None
