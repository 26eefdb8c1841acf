"""The optional packages that a run's options need. vLLM and the trackers are checked where they are chosen."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Any

from pyre_sim.errors import UsageError
from rollout.sampling.quantisation import requested_quantisation

_HOW_TO_GET = {"bitsandbytes": "pyre-rl's 'qlora' extra"}
_BITSANDBYTES_OPTIMIZERS = ("8bit", "32bit", "bnb", "ademamix")
_FLASH_MODULES = {"flash_attention_2": "flash_attn", "flash_attention_3": "flash_attn_interface"}


def require_package(package: str, needed_by: str, module: str | None = None) -> None:
    if not find_spec(module or package.replace("-", "_")):
        how = f"install {_HOW_TO_GET[package]}" if package in _HOW_TO_GET else f"pip install {package}"
        raise UsageError(f"{needed_by} needs {package}, which is not installed: {how}")


def _needs_of_loading(loading: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    attention = str(loading.get("attn_implementation"))
    setting = f"'trainer.model_init_kwargs.attn_implementation: {attention}'"
    if "/" in attention:
        yield "kernels", setting
    # With `kernels`, transformers fetches FlashAttention from the Hub.
    elif attention in _FLASH_MODULES and not find_spec("kernels"):
        yield "flash-attn" if attention.endswith("2") else "flash-attn-3", setting, _FLASH_MODULES[attention]
    if loading.get("use_kernels"):
        yield "kernels", "trainer.model_init_kwargs.use_kernels"


def _needs(options: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    yield from _needs_of_loading(options.get("model_init_kwargs") or {})
    # Transformers itself names the packages of the rarer optimizers.
    optimizer = options.get("optim", "")
    if optimizer in ("adamw_torch_4bit", "adamw_torch_8bit"):
        yield "torchao", f"'trainer.optim: {optimizer}'"
    elif any(word in optimizer for word in _BITSANDBYTES_OPTIMIZERS):
        yield "bitsandbytes", f"'trainer.optim: {optimizer}'"


def check_packages(options: Mapping[str, Any]) -> None:
    requested_quantisation(options.get("model_init_kwargs") or {})
    for need in _needs(options):
        require_package(*need)
