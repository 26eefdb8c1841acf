"""Everything about a run that can be settled, or refused, before a model loads."""

from dataclasses import dataclass
from typing import Any

from pyre_sim import UsageError
from train.config.schema import Config
from train.config.starting_point import Sources, find_sources
from train.config.task import Task, make_task
from train.lifecycle import check_push
from train.runs.tracking import split_reporters
from train.trl_bridge.options import lora_config, trainer_options
from train.trl_bridge.samplers import SamplerChoice, choose_sampler

FORMAT_PENALTY = "format_penalty"


@dataclass(frozen=True)
class Plan(Task):
    reward_weights: dict[str, float]
    """In the order of the columns that the rollout returns."""
    options: dict[str, Any]
    """The checked `trainer.*`."""
    lora: Any
    sources: Sources
    sampler: SamplerChoice
    uses_wandb: bool


def make_plan(config: Config, sources: Sources | None = None) -> Plan:
    options, lora = trainer_options(config), lora_config(config)
    uses_wandb, options["report_to"] = split_reporters(options["report_to"])
    check_push(options)
    if FORMAT_PENALTY in config.reward.custom:
        raise UsageError(f"the rubric name {FORMAT_PENALTY!r} is taken: give your own another")
    task = make_task(config)
    weights = dict(zip(task.scorer.names, task.scorer.weights.tolist(), strict=True))
    if config.prompt.answers == "free":
        weights[FORMAT_PENALTY] = config.reward.format_penalty
    grpo = config.algorithm == "grpo"
    sampler = choose_sampler(options) if grpo else SamplerChoice("transformers", "it only evaluates")
    return Plan(
        **vars(task),
        reward_weights=weights,
        options=options,
        lora=lora,
        sources=sources or find_sources(config),
        sampler=sampler,
        uses_wandb=uses_wandb,
    )
