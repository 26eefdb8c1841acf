"""Checking `trainer.model_init_kwargs`, which transformers' `from_pretrained` gets."""

from collections.abc import Mapping
from typing import Any

from pyre_sim.errors import UsageError, one_of
from pyre_sim.limits import check_limit
from train.trl_bridge.bounds import MAX_LAYERS

SECTION = "trainer.model_init_kwargs"

_TYPES: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("revision", "code_revision", "cache_dir", "experts_implementation"), str),
    **dict.fromkeys(("trust_remote_code", "force_download", "local_files_only", "use_safetensors"), bool),
    **dict.fromkeys(("weights_only", "disable_mmap", "use_kernels", "allow_all_kernels", "low_cpu_mem_usage"), bool),
    **dict.fromkeys(("dtype", "torch_dtype", "attn_implementation"), str),
    "proxies": dict,
    "device_map": (str, int, dict),
    # `requested_quantisation` checks this one.
    "quantization_config": object,
}
HONOURED = tuple(_TYPES)
"""Any key that is neither honoured nor unsupported must be a field of the model's config, which it replaces."""
_UNSET_BY_NULL = set(HONOURED) - {"quantization_config"}
"""A null there overrides the quantisation of a starting adapter's base."""

_OTHER_WEIGHTS = "the adapter would later be loaded onto other weights. Save that model, and name its folder"
_ONE_DEVICE = "each process holds the model on one device; configs/accelerate/fsdp.yaml shards it"
UNSUPPORTED = {
    **dict.fromkeys(("subfolder", "variant", "gguf_file", "key_mapping", "config", "state_dict"), _OTHER_WEIGHTS),
    **dict.fromkeys(("ignore_mismatched_sizes", "fusion_config", "kernel_config"), _OTHER_WEIGHTS),
    **dict.fromkeys(("max_memory", "offload_folder", "offload_buffers", "offload_state_dict"), _ONE_DEVICE),
    **dict.fromkeys(("tp_plan", "tp_size", "device_mesh", "distributed_config"), _ONE_DEVICE),
    **dict.fromkeys(("adapter_kwargs", "adapter_name"), "use 'adapter'"),
    **dict.fromkeys(("mirror", "from_tf", "from_flax"), "transformers ignores it"),
    **dict.fromkeys(("output_loading_info", "tqdm_class"), "the run reports on loading itself"),
    "generation_config": "trainer.temperature and prompt.max_tokens decide how answers are sampled",
}

_DTYPES = ("auto", "float32", "bfloat16", "float16")
_SHORT_DTYPES = {"fp32": "float32", "float": "float32", "bf16": "bfloat16", "fp16": "float16", "half": "float16"}
_ATTENTIONS = ("sdpa", "eager", "flash_attention_2", "flash_attention_3", "flash_attention_4", "flex_attention")


def _dtype(key: str, given: str) -> str:
    name = given.strip().lower().removeprefix("torch.")
    return one_of(_SHORT_DTYPES.get(name, name), _DTYPES, f"{SECTION}.{key}")


def checked_loading(given: Mapping[str, Any]) -> dict[str, Any]:
    """With one name and one spelling for the precision."""
    loading = {key: value for key, value in given.items() if value is not None or key not in _UNSET_BY_NULL}
    for key, value in loading.items():
        if not isinstance(value, _TYPES.get(key, object)):
            wanted = "true or false" if _TYPES[key] is bool else "a mapping" if _TYPES[key] is dict else "text"
            raise UsageError(f"{SECTION}.{key} must be {wanted}, not {value!r}")
    if isinstance(layers := loading.get("num_hidden_layers"), int):
        check_limit(layers, MAX_LAYERS, f"layers ({SECTION}.num_hidden_layers)")
    dtypes = {_dtype(key, loading.pop(key)) for key in ("dtype", "torch_dtype") if key in loading}
    if len(dtypes) > 1:
        raise UsageError(f"{SECTION}.torch_dtype is the older name of dtype, and the two differ: give one")
    if dtypes:
        loading["dtype"] = dtypes.pop()
    # A name with a slash is a kernel on the Hub.
    if "/" not in (attention := loading.get("attn_implementation", "/")):
        loading["attn_implementation"] = one_of(attention, _ATTENTIONS, f"{SECTION}.attn_implementation")
    return loading


def config_overrides(loading: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in loading.items() if key not in HONOURED and key not in UNSUPPORTED}


def precision_for(options: Mapping[str, Any]) -> dict[str, bool]:
    """The passes' precision follows that of the weights, unless the config names both."""
    dtype = (options.get("model_init_kwargs") or {}).get("dtype")
    if dtype in (None, "auto") or options.get("fp16") or "bf16" in options:
        return {}
    return {"bf16": dtype == "bfloat16", "fp16": dtype == "float16" and "fp16" not in options}
