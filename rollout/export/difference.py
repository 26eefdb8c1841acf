"""How far a merged model's probabilities are from its adapter's, on a world's own prompts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from pyre_sim.world import World
from rollout.policies.model import ModelPolicy
from rollout.policies.saved_model import SavedModel, load_base, with_adapter
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.base import Completion, Request
from rollout.sampling.models import load_model
from rollout.sampling.transformers_sampler import TransformersSampler
from rollout.seeds import Stream, episode_seeds

ANSWER_TOKENS = 16
"""Of a free answer, only so many are compared."""

Sample = tuple[Request, Completion]


class Difference(NamedTuple):
    """Total variation distances from the adapter, over the tokens of its answers."""

    mean: float
    largest: float
    untrained_mean: float
    """The base model's, which is all that training changed."""


def _samples(model: Any, saved: SavedModel, world: World, decisions: int) -> list[Sample]:
    settings = saved.prompt.model_copy(update={"max_tokens": min(saved.prompt.max_tokens, ANSWER_TOKENS)})
    writer = PromptEncoder(world, settings, saved.tokenizer())
    stops = saved.stop_ids(writer.tokenizer)
    episodes = world.reset(episode_seeds(Stream.VALIDATION, 0, range(decisions)), world.reported_difficulties[-1])
    groups = ModelPolicy(writer, TransformersSampler(model), 1.0, stops).answers(episodes, episodes.running(), 1)
    return [(answer.request, answer.completion) for [answer] in groups if answer.request and answer.completion]


@torch.no_grad()
def _probabilities(model: Any, samples: Sequence[Sample]) -> list[torch.Tensor]:
    """A distribution for each token of each answer: over the legal labels for a choice, or else the vocabulary."""
    rows: list[torch.Tensor] = []
    for request, completion in samples:
        ids = torch.tensor([[*request.prompt_ids, *completion.ids[:-1]]], device=model.device)
        logits = model(ids, use_cache=False).logits[0, -len(completion.ids) :].float().cpu()
        rows.extend((logits[:, list(request.allowed_ids)] if request.allowed_ids else logits).softmax(-1))
    return rows


def _distances(one: Sequence[torch.Tensor], other: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.stack([(first - second).abs().sum() / 2 for first, second in zip(one, other, strict=True)])


def _of_adapter(saved: SavedModel, world: World, decisions: int) -> tuple[list[Sample], list[torch.Tensor], float]:
    """In a function of its own, so that the model is freed before the merged one is loaded."""
    model = with_adapter(load_base(saved, saved.loading.dtype or "float32"), saved)
    samples = _samples(model, saved, world, decisions)
    trained = _probabilities(model, samples)
    with model.disable_adapter():
        return samples, trained, _distances(trained, _probabilities(model, samples)).mean().item()


def measure_difference(saved: SavedModel, out: Path, world: World, decisions: int) -> Difference:
    """The merged model is read back from `out`, and computes in float32 whichever precision its weights have."""
    samples, trained, untrained_mean = _of_adapter(saved, world, decisions)
    merged = load_model(str(out), False, saved.auto_class(), trust_remote_code=saved.trust_remote_code)
    distances = _distances(trained, _probabilities(merged, samples))
    return Difference(distances.mean().item(), distances.max().item(), untrained_mean)
