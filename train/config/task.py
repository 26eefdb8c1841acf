"""What is to be learnt, whichever algorithm learns it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pyre_sim.errors import UsageError, one_of
from pyre_sim.mix import MixedWorld
from pyre_sim.outside.names import is_outside
from pyre_sim.registry import is_installed, member_names
from pyre_sim.user_code import file_of
from pyre_sim.user_files import validated
from pyre_sim.world import World
from reward.settings import FROM_PYTHON, Functions
from rollout.policies.loading import open_world
from rollout.prompts.settings import PromptSettings
from rollout.rewards import Rewards
from train.config.schema import Config
from train.curriculum import Curriculum

if TYPE_CHECKING:
    from train.config.starting_point import Sources

ENTROPY_COEF = {"choice": 0.05, "free": 0.0}
"""The default, by `prompt.answers`. A bonus on every token of a free answer pays for rambling."""


@dataclass(frozen=True)
class Task:
    config: Config
    world: World
    rewards: Rewards
    curriculum: Curriculum
    evaluated_difficulties: list[str]
    sources: "Sources | None"

    @property
    def whole_episodes(self) -> bool:
        """Whether GRPO's groups are of episodes, and not of answers to one decision."""
        return self.config.grouping in ("episode", "gigpo")

    @property
    def digests(self) -> dict[str, str]:
        """Of the user's own code."""
        rewards = {f"the reward {name!r}": digest for name, digest in self.rewards.digests.items()}
        return rewards | ({"the world": self.world.digest} if self.world.digest else {})

    @property
    def needs_python(self) -> bool:
        """Whether it has objects that the stored config cannot bring back."""
        targets = [*self.config.reward.custom.values(), *self.config.reward.text.values()]
        return FROM_PYTHON in targets or not all(
            is_installed(name) or file_of(name) or is_outside(name) for name in member_names(self.config.world)
        )


def make_task(config: Config, server: str | None = None, functions: Functions | None = None) -> Task:
    """The task's config also has what the given one left to its world, its adapter or its dataset."""
    world, sources = open_world(config.world, config.scenario, server, config.environment), None
    if config.adapter or config.dataset:
        # Imported here, so that other configs are checked without waiting for torch.
        from train.config.starting_point import find_sources, inherited_settings

        sources = find_sources(config)
        inherited = config.model_dump(exclude_unset=True) | inherited_settings(config, sources, world.name)
        config = validated(Config, inherited, "config")
    if config.algorithm != "ppo" and world.prompt_defaults:
        prompt = {**world.prompt_defaults, **config.prompt.model_dump(exclude_unset=True)}
        config = config.model_copy(update={"prompt": validated(PromptSettings, prompt, "prompt")})
    if config.algorithm == "grpo":
        # Only now is the kind of answer known, since an adapter may have brought it.
        trainer = {"entropy_coef": ENTROPY_COEF[config.prompt.answers]} | config.trainer
        grouping = config.grouping or (None if world.can_fork else "episode")
        fork = config.fork if grouping in ("episode", "gigpo") else config.fork.suited_to(world)
        config = config.model_copy(update={"grouping": grouping, "fork": fork, "trainer": trainer})
    if config.curriculum.restart_after and (config.algorithm != "grpo" or config.grouping in ("episode", "gigpo")):
        raise UsageError("'curriculum.restart_after' is for GRPO with 'grouping: decision': leave it out")
    # TRL's options are checked later, so this one may be anything.
    group_size = config.trainer.get("num_generations")
    trial_size = group_size if isinstance(group_size, int) and 2 <= group_size <= 4096 else 2
    rewards = Rewards(world, config.reward, config.prompt, functions, trial_size)
    if isinstance(world, MixedWorld) and config.curriculum.kind == "patience" and not config.curriculum.stages:
        raise UsageError("'patience' would teach a mix one world at a time: set curriculum.kind to mix or adaptive")
    curriculum = Curriculum(config.curriculum, world)
    evaluated = [
        one_of(name, world.difficulties, "difficulty")
        for name in config.evaluation.difficulties or world.reported_difficulties
    ]
    return Task(config, world, rewards, curriculum, list(dict.fromkeys(evaluated)), sources)
