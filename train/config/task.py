"""What is to be learnt, whichever algorithm learns it."""

from dataclasses import dataclass

from pyre_sim.errors import UsageError, one_of
from pyre_sim.mix import MixedWorld
from pyre_sim.world import World, as_actions
from reward import Scorer
from rollout.policies.loading import open_world
from train.config.schema import Config
from train.curriculum import Curriculum


@dataclass(frozen=True)
class Task:
    config: Config
    world: World
    scorer: Scorer
    curriculum: Curriculum
    evaluated_difficulties: list[str]


def make_task(config: Config, server: str | None = None) -> Task:
    world = open_world(config.world, config.scenario, server)
    scorer = Scorer(world, config.reward.weights, config.reward.custom)
    if isinstance(world, MixedWorld) and config.curriculum.kind == "patience" and not config.curriculum.stages:
        raise UsageError("'patience' would teach a mix one world at a time: set curriculum.kind to mix or adaptive")
    curriculum = Curriculum(config.curriculum, world)
    evaluated = [
        one_of(name, world.difficulties, "difficulty")
        for name in config.evaluation.difficulties or world.reported_difficulties
    ]
    if config.reward.custom:
        # A broken rubric is better found now than after the first evaluation.
        trial = world.reset([0, 1], world.stages[0])
        scorer(trial.step(trial.running(), as_actions([world.idle_action] * 2)))
    return Task(config, world, scorer, curriculum, list(dict.fromkeys(evaluated)))
