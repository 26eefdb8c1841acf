"""Putting an adapter on its base model: every saved weight finds its place, and no place stays empty.

PEFT by itself only warns of either, and then runs the base model or a part of the adapter.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from peft import get_peft_model, set_peft_model_state_dict
from peft.utils import ModulesToSaveWrapper
from safetensors.torch import load_file

from pyre_sim.errors import UsageError
from rollout.sampling.models import naming_failures, some_of

Weights = dict[str, torch.Tensor]

WEIGHT_FILES = ("adapter_model.safetensors", "adapter_model.bin")
PREFIX = "base_model.model."
_WRAPPERS = re.compile(r"(?<![^.])(_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.")
_PREFIXES = re.compile(r"^(module\.|base_model\.model\.)*")
_ADAPTER_NAME = re.compile(r"(\.lora_\w+|\.modules_to_save)\.default(?![^.])")


def read_weights(folder: Path) -> Weights:
    """Under the names in the file."""
    path = next(folder / name for name in WEIGHT_FILES if (folder / name).exists())
    with naming_failures(str(folder), path.name):
        weights = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        broken = [key for key, weight in weights.items() if not weight.float().isfinite().all()]
    if broken:
        raise UsageError(f"{path} has weights that are not finite: {some_of(broken)}")
    return weights


def usual_key(key: str) -> str:
    """Without the marks of torch.compile, DDP, FSDP, a second PEFT wrapper, or saving a raw `state_dict`."""
    key = _ADAPTER_NAME.sub(r"\1", _WRAPPERS.sub("", key)).replace(".modules_to_save.", ".")
    # VeRA and its like keep shared weights beside the model.
    if key.startswith("base_model.") and not key.startswith(PREFIX):
        return key
    return _PREFIXES.sub(PREFIX, key, count=1)


def is_multimodal(keys: Iterable[str]) -> bool:
    """Whether the adapter was made on a class that holds the language model beside others."""
    return any(".language_model." in key or ".text_model." in key for key in keys)


def attach(model: Any, config: Any, folder: Path, trainable: bool) -> tuple[Any, Weights]:
    """The adapted model; and those weights of the base itself that the adapter replaced, such as grown embeddings."""
    written = read_weights(folder)
    weights = {usual_key(key): weight for key, weight in written.items()}
    try:
        if twice := [key for key, weight in written.items() if not _holds(weights[usual_key(key)], weight)]:
            raise UsageError(f"it holds two values for {usual_key(twice[0])}")
        adapted, replaced = _attached(model, deepcopy(config), weights)
    except KeyError as error:
        raise _misfit(folder, config, f"it lacks {error}") from error
    except (ValueError, RuntimeError, TypeError, IndexError, AttributeError, ImportError) as error:
        # Torch lists each wrong shape on a line below a heading.
        lines = str(error).strip().splitlines() or [repr(error)]
        raise _misfit(folder, config, next((line.strip() for line in lines if "mismatch" in line), lines[0])) from error
    if not trainable:
        adapted.active_peft_config.inference_mode = True
        adapted.requires_grad_(False).eval()
    return adapted, replaced


def _misfit(folder: Path, config: Any, reason: str) -> UsageError:
    return UsageError(f"the adapter in {folder} does not fit its base model {config.base_model_name_or_path}: {reason}")


def _attached(model: Any, config: Any, weights: Weights) -> tuple[Any, Weights]:
    resized = _resize_embeddings(model, weights)
    # What PEFT then marks as trainable is what it would have saved.
    config.inference_mode = False
    adapted = get_peft_model(model, config)
    places = dict(adapted.named_parameters(remove_duplicate=False))
    required = {id(weight) for name, weight in places.items() if weight.requires_grad or ".lora_" in name}
    of_base = {key: weight for key, weight in weights.items() if key in places and id(places[key]) not in required}
    if resized:
        layers = (model.get_input_embeddings(), model.get_output_embeddings())
        required |= {id(_own_weight(layer)) for layer in layers if not isinstance(layer, ModulesToSaveWrapper)}
    replaced = {key: weight for key, weight in of_base.items() if resized or not _holds(places[key], weight)}
    result = set_peft_model_state_dict(adapted, weights)
    # A head that is tied to trained tokens is saved with a copy of them, which PEFT does not read back.
    copies = [key for key in weights if f"{key}.default" in places and _holds(places[f"{key}.default"], weights[key])]
    if unexpected := set(result.unexpected_keys).difference(copies):
        raise UsageError(f"the model has no place for {some_of(unexpected)}")
    if missing := _unfilled(places, required, set(result.missing_keys)):
        raise UsageError(f"it lacks {some_of(missing)}")
    if overwritten := [key for key, weight in of_base.items() if not _holds(places[key], weight)]:
        raise UsageError(f"its {overwritten[0]} differs from a weight that the model ties to it")
    return adapted, replaced


def _holds(place: torch.Tensor, weight: torch.Tensor) -> bool:
    return not place.is_meta and torch.equal(place, weight.to(place))


def _own_weight(layer: Any) -> torch.Tensor:
    """Of an embedding or a head, below any adapter."""
    return next(weight for name, weight in layer.named_parameters() if name.endswith("weight"))


def _unfilled(places: Weights, required: Collection[int], unloaded: Collection[str]) -> list[str]:
    """A shared weight has several names, and one is enough."""
    names = defaultdict(list)
    for name, weight in places.items():
        if id(weight) in required:
            names[id(weight)].append(name)
    return [aliases[0] for aliases in names.values() if all(name in unloaded for name in aliases)]


def _resize_embeddings(model: Any, weights: Weights) -> bool:
    """To the vocabulary of the embeddings that were saved. Returns whether that changed them."""
    layers = (model.get_input_embeddings(), model.get_output_embeddings())
    names = "|".join(re.escape(name) for name, part in model.named_modules() if part in layers)
    whole = re.compile(rf"{PREFIX}({names})(\.token_adapter)?(\.base_layer|\.original_module)?\.weight")
    before = len(layers[0].weight)
    rows = next((len(weight) for key, weight in weights.items() if whole.fullmatch(key)), before)
    if rows == before:
        return False
    model.resize_token_embeddings(rows, mean_resizing=False)
    # Where the adapter has a copy of its own, these rows still run with the adapter switched off.
    for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
        layer.weight.data[before:] = 0
    return True
