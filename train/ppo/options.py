"""Checking `trainer.*` for PPO, before any work."""

import os
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import Field

from pyre_sim.errors import UsageError
from pyre_sim.limits import check_limit
from pyre_sim.user_files import Settings, validated
from train.config.schema import Config

Widths = list[Annotated[int, Field(ge=1, le=16_384, strict=True)]]
MAX_STEPS_PER_UPDATE = 2**22
MAX_HIDDEN_WEIGHTS = 2**28

# What MaskablePPO takes but a run does not, and what to tell a user who gives it.
_REFUSED = {
    "total_timesteps": "use trainer.max_steps, which counts updates of ppo.envs x trainer.n_steps steps",
    "policy": "the network is an MLP, shaped by ppo.trunk and trainer.policy_kwargs",
    "env": "use world, scenario and ppo.encoding",
    "use_masking": "actions are always masked",
    **dict.fromkeys(
        ("verbose", "tensorboard_log", "stats_window_size"), "metrics go to metrics.jsonl and trainer.report_to"
    ),
    **dict.fromkeys(("rollout_buffer_class", "rollout_buffer_kwargs"), "a config cannot name a class"),
}


class SplitWidths(Settings):
    pi: Widths
    vf: Widths


class PolicyOptions(Settings):
    net_arch: Widths | SplitWidths = [64, 64]  # noqa: RUF012 (pydantic copies defaults)
    activation_fn: Literal["tanh", "relu"] = "tanh"
    ortho_init: bool = True


class AlgorithmOptions(Settings):
    """`MaskablePPO`'s arguments, under their own names. The defaults without a value are in `train.config.schema`."""

    learning_rate: float = Field(default=3e-4, ge=0)
    n_steps: int = Field(ge=1)
    batch_size: int = Field(ge=2)
    n_epochs: int = Field(ge=1)
    gamma: float = Field(ge=0, lt=1)
    """Undiscounted, the rubrics pay more for pacing beside an exit than for leaving."""
    gae_lambda: float = Field(default=0.95, ge=0, le=1)
    clip_range: float = Field(default=0.2, gt=0)
    clip_range_vf: Annotated[float, Field(gt=0, strict=True)] | None = None
    normalize_advantage: bool = True
    ent_coef: float = Field(default=0.0, ge=0)
    vf_coef: float = Field(default=0.5, ge=0)
    max_grad_norm: float = Field(default=0.5, gt=0)
    target_kl: Annotated[float, Field(gt=0, strict=True)] | None = None
    policy_kwargs: PolicyOptions = PolicyOptions()
    device: Literal["cpu", "cuda", "auto"] = "cpu"


class Options(AlgorithmOptions):
    """With what the run handles itself, named as for the other algorithms."""

    max_steps: int = Field(ge=1)
    save_steps: int = Field(ge=1)
    save_total_limit: int = Field(ge=1)
    save_strategy: Literal["steps", "no"] = "steps"
    report_to: str | list[str] | None
    project: str | None = None
    run_name: str | None = None
    push_to_hub: bool = False
    hub_model_id: str | None = None
    hub_private_repo: bool = False
    hub_revision: str | None = None


class _Section(Settings):
    """Gives messages the dotted keys that the user wrote."""

    trainer: Options


def _hidden_weights(trunk: list[int], heads: Widths | SplitWidths) -> int:
    pi, vf = (heads.pi, heads.vf) if isinstance(heads, SplitWidths) else (heads, heads)
    stacks = trunk, trunk[-1:] + pi, trunk[-1:] + vf
    return sum(inputs * outputs for widths in stacks for inputs, outputs in pairwise(widths))


def ppo_options(config: Config) -> Options:
    if (ranks := int(os.environ.get("WORLD_SIZE", 1))) > 1:
        raise UsageError(f"PPO trains in one process, not {ranks}: run 'pyre-rl train' itself, and raise ppo.envs")
    for key in config.trainer.keys() & _REFUSED.keys():
        raise UsageError(f"trainer.{key} cannot be set: {_REFUSED[key]}")
    options = validated(_Section, {"trainer": config.trainer}, "config").trainer
    steps = config.ppo.envs * options.n_steps
    if steps > MAX_STEPS_PER_UPDATE:
        raise UsageError(
            f"an update of {steps:,} steps (ppo.envs x trainer.n_steps) does not fit in memory: "
            f"the limit is {MAX_STEPS_PER_UPDATE:,}"
        )
    weights = _hidden_weights(config.ppo.trunk, options.policy_kwargs.net_arch)
    check_limit(weights, MAX_HIDDEN_WEIGHTS, "weights between hidden layers (ppo.trunk, trainer.policy_kwargs)")
    if steps % options.batch_size:
        sizes = [size for size in range(2, min(steps, 4 * options.batch_size) + 1) if steps % size == 0]
        nearest = min(sizes, key=lambda size: abs(size - options.batch_size), default=steps)
        raise UsageError(
            f"trainer.batch_size ({options.batch_size}) must divide the {steps} steps of an update "
            f"(ppo.envs x trainer.n_steps): {f'use {nearest}' if steps > 1 else 'raise trainer.n_steps'}"
        )
    return options


def algorithm_arguments(options: Options) -> dict[str, Any]:
    return options.model_dump(include=set(AlgorithmOptions.model_fields))
