"""Merging an adapter into its base model's weights, in float32 and on the CPU."""

from typing import Any

import torch

from pyre_sim.errors import UsageError
from rollout.policies.saved_model import SavedModel, load_base, with_adapter


def merged_model(saved: SavedModel) -> Any:
    model = with_adapter(_plain_base(saved), saved)
    was_tied = getattr(model.config.get_text_config(), "tie_word_embeddings", False)
    _unshare(model)
    _set_tied(model, False)
    try:
        merged = model.merge_and_unload(safe_merge=True)
    except (NotImplementedError, ValueError) as error:
        raise UsageError(f"cannot merge the adapter in {saved.adapter}: {error}") from error
    # Tying a trained head again would put the embeddings in its place.
    _set_tied(
        merged, was_tied and torch.equal(merged.get_input_embeddings().weight, merged.get_output_embeddings().weight)
    )
    return merged


def _plain_base(saved: SavedModel) -> Any:
    """A quantised base keeps its rounding, since the adapter has learnt on those very weights."""
    model = load_base(saved, saved.loading.dtype or "float32")
    if not getattr(model, "is_quantized", False):
        return model.float()
    try:
        # A GPU that needed quantising has no room for the whole weights.
        model = model.to("cpu").dequantize()
    except (NotImplementedError, ValueError) as error:
        raise UsageError(f"cannot merge into the quantised weights of {saved.base}: {error}") from error
    # Saving undoes the conversions of loading, and would try to pack a checkpoint that came quantised.
    model._weight_conversions = None
    return model.float()


def _unshare(model: Any) -> None:
    """A head may be tied to the embeddings, and replicated layers share their weights. Each has its own adapter."""
    seen = set()
    for part in model.modules():
        for name, weight in list(part.named_parameters(recurse=False)):
            if weight.data_ptr() in seen:
                setattr(part, name, torch.nn.Parameter(weight.detach().clone(), requires_grad=False))
            seen.add(weight.data_ptr())


def _set_tied(model: Any, tied: bool) -> None:
    model.config.tie_word_embeddings = tied
    model.config.get_text_config().tie_word_embeddings = tied
    if tied:
        model.get_output_embeddings().weight = model.get_input_embeddings().weight
