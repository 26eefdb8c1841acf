"""A model's sizes, counted on the meta device, where tensors have shapes and no contents."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from peft import get_peft_model
from transformers import AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D

from pyre_sim.errors import UsageError
from rollout.sampling.models import layer_count, naming_failures
from rollout.sampling.prefix_cache import head_size
from train.preflight.plan import Plan
from train.trl_bridge.learner import BAD_SETTINGS


@dataclass(frozen=True)
class ModelSizes:
    config: Any

    # Numbers of parameters.
    frozen: int
    trained: int
    in_layers: int
    """The frozen ones that are in a layer."""
    quantisable: int
    """Those of the layers' linear maps."""

    layers: int
    layers_with_gradient: int
    """The lowest adapted layer and all above it."""

    # Numbers for each token.
    hidden: int
    mlp: int
    heads: int
    queries: int
    keys: int
    normalised: int
    """What a layer's norms take in, together."""
    vocabulary: int


def blank_base(plan: Plan) -> Any:
    with torch.device("meta"), naming_failures(plan.config.model):
        trusted = plan.args.trust_remote_code
        kind = start.auto_class() if (start := plan.learner.start) else AutoModelForCausalLM
        return kind.from_config(deepcopy(plan.model_config), trust_remote_code=trusted)


def _adapted_model(plan: Plan) -> Any:
    config, model = plan.config, blank_base(plan)
    with torch.device("meta"):
        lora = plan.lora(layer_count(model))
        # The other starts read the weights, and give the same shapes.
        lora.init_lora_weights = True
        lora.inference_mode = False
        lora.base_model_name_or_path = None
        try:
            return get_peft_model(model, lora)
        except BAD_SETTINGS as error:
            raise UsageError(f"cannot train {config.model} with these lora settings: {error}") from error


def _layer_of(name: str) -> int | None:
    """A parameter's first numbered part."""
    return next((int(part) for part in name.split(".") if part.isdigit()), None)


def _mlp_width(config: Any) -> int:
    usual = getattr(config, "intermediate_size", None) or 4 * config.hidden_size
    experts = getattr(config, "num_experts_per_tok", None)
    return experts * (getattr(config, "moe_intermediate_size", None) or usual) if experts else usual


def model_sizes(plan: Plan) -> ModelSizes:
    model = _adapted_model(plan)
    config, layers = model.config.get_text_config(), max(1, layer_count(model))
    frozen = {name: weight.numel() for name, weight in model.named_parameters() if not weight.requires_grad}
    trained = {name: weight.numel() for name, weight in model.named_parameters() if weight.requires_grad}
    modules = dict(model.named_modules())
    linear = [name for name, module in modules.items() if isinstance(module, torch.nn.Linear | Conv1D)]
    # A model with no attention has no heads.
    heads = getattr(config, "num_attention_heads", 0)
    queries = heads and heads * head_size(config)
    keys = heads and (getattr(config, "num_key_value_heads", None) or heads) * head_size(config)
    norms = [
        name.rpartition(".")[2] for name in modules if _layer_of(name) == 0 and name.endswith(("norm", "ln_1", "ln_2"))
    ]
    return ModelSizes(
        config=config,
        frozen=sum(frozen.values()),
        trained=sum(trained.values()),
        in_layers=sum(count for name, count in frozen.items() if _layer_of(name) is not None),
        quantisable=sum(frozen.get(f"{name}.weight", 0) for name in linear if _layer_of(name) is not None),
        layers=layers,
        layers_with_gradient=layers - min(_layer_of(name) or 0 for name in trained),
        hidden=config.hidden_size,
        mlp=_mlp_width(config),
        heads=heads,
        queries=queries,
        keys=keys,
        normalised=sum({"q_norm": queries, "k_norm": keys}.get(name, config.hidden_size) for name in norms),
        vocabulary=config.vocab_size,
    )
