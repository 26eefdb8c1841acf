"""Everything about a run that can be settled, or refused, before a model loads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyre_sim import UsageError, load_world
from pyre_sim.errors import one_of
from pyre_sim.world import World
from reward import Scorer
from train.config import Config
from train.curriculum import Curriculum
from train.hub import check_repo_id, check_token
from train.passthrough import lora_config, trainer_options
from train.sampling import SamplerChoice, choose_sampler
from train.tracking import split_reporters

FORMAT_PENALTY = "format_penalty"


@dataclass(frozen=True)
class Plan:
    config: Config
    world: World
    scorer: Scorer
    curriculum: Curriculum
    reward_weights: dict[str, float]
    """In the order of the columns that the rollout returns."""
    evaluated_difficulties: list[str]
    options: dict[str, Any]
    """The checked `trainer.*`."""
    lora: Any
    sampler: SamplerChoice
    uses_wandb: bool


def make_plan(config: Config) -> Plan:
    options, lora = trainer_options(config), lora_config(config)
    uses_wandb, options["report_to"] = split_reporters(options["report_to"])
    if options.get("push_to_hub"):
        if not options.get("hub_model_id"):
            raise UsageError("trainer.push_to_hub needs trainer.hub_model_id, as in owner/name")
        check_repo_id(options["hub_model_id"])
        check_token()
    world = load_world(config.world, config.scenario)
    if FORMAT_PENALTY in config.reward.custom:
        raise UsageError(f"the rubric name {FORMAT_PENALTY!r} is taken: give your own another")
    scorer = Scorer(world, config.reward.weights, config.reward.custom)
    curriculum = Curriculum(config.curriculum, world)
    evaluated = [
        one_of(name, world.difficulties, "difficulty")
        for name in config.evaluation.difficulties or world.reported_difficulties
    ]
    if config.reward.custom:
        # A broken rubric is better found now than after the first evaluation.
        trial = world.reset([0, 1], world.stages[0])
        scorer(trial.step(trial.running(), np.full(2, world.idle_action)))
    weights = dict(zip(scorer.names, scorer.weights.tolist(), strict=True))
    if config.prompt.answers == "free":
        weights[FORMAT_PENALTY] = config.reward.format_penalty
    return Plan(
        config,
        world,
        scorer,
        curriculum,
        weights,
        list(dict.fromkeys(evaluated)),
        options,
        lora,
        choose_sampler(options) if config.algorithm == "grpo" else SamplerChoice("transformers", "it only evaluates"),
        uses_wandb,
    )
