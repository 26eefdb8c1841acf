"""From what a user asks for, on the command line or in Python, to a dataset's job and the reward that scores it."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any, get_args

from pyre_rl.choosing import opened_policy, with_prompts
from pyre_sim.errors import RunError, UsageError, one_of
from pyre_sim.outside.settings import deciding
from pyre_sim.paths import expanded
from pyre_sim.user_code import name_of, refuse_while_loading, source_digest
from pyre_sim.user_files import read_text, validated
from pyre_sim.world import World
from reward.settings import Functions
from rollout.dataset.card import failed_episodes, write_card
from rollout.dataset.job import SCORED_FORMATS, DatasetFolder, Format, Job, ScoredWith, part_size
from rollout.dataset.writer import Player, batches, write_batch
from rollout.output.display import progress, say
from rollout.policies.function import FunctionPolicy
from rollout.policies.loading import identify
from rollout.policies.text import NarratedPolicy, TextPolicy
from rollout.prompts.settings import PromptSettings
from rollout.rewards import Rewards
from rollout.scoring import GroupScorer, Scaling
from train.config.loading import ConfigSource, Overrides, key_of, load_config
from train.config.schema import Config
from train.runs.folder import RunFolder, run_of

_SCORING_KEYS = ("reward", "fork", *(f"trainer.{key}" for key in Scaling.model_fields))


@dataclass(frozen=True)
class DatasetRequest:
    folder: DatasetFolder
    world: World
    scenario: Path | None
    policy_name: str | None
    """As the user gave it, if it has one."""
    settings: Mapping[str, Any]
    """The job's `format`, `difficulties`, `episodes`, `seed`, `successful_only`, `group_size` and `min_margin`."""
    fork: Mapping[str, Any] = field(default_factory=dict)
    reward: ConfigSource | None = None
    """A config or a run, whose reward takes the place of that of the policy's own run."""
    overrides: Overrides = ()
    functions: Functions = field(default_factory=dict)

    @property
    def scored(self) -> bool:
        return one_of(self.settings["format"], get_args(Format), "format") in SCORED_FORMATS

    def check(self) -> None:
        """All that can be checked before the policy loads."""
        refuse_while_loading("write_dataset")
        self.folder.check_usable()
        if self.scored and not self.world.replays:
            self.world.require("forking", f"the format {self.settings['format']} (but not steps or sft)")
        if self._names_a_reward and not self.scored:
            raise UsageError(
                f"the format {self.settings['format']} holds only the world's own reward: "
                "other rewards are for groups and preference"
            )
        for key in map(key_of, self.overrides):
            if not any(key == known or key.startswith(f"{known}.") for known in _SCORING_KEYS):
                raise UsageError(f"a dataset cannot set {key}, only {', '.join(_SCORING_KEYS)}")
        # Rewards on the text are tried later, since the policy decides what form its answers have.
        self._job({}, {}, self._scorer(self.world, PromptSettings(answers="free"), trial_size=0))

    def player(self, policy: TextPolicy) -> Player:
        return Player(policy, self._scorer(policy.writer.world, policy.writer.settings, self.settings["group_size"]))

    def write(
        self, player: Player, identity: Mapping[str, str], play: Callable[[Job, set[int]], None]
    ) -> dict[str, Any]:
        """`play` writes the job's parts, but for those that are done. Returns what `rollout --json` prints."""
        folder, described = self.folder, player.policy.describe()
        job = self._job(described.pop("prompt"), {**identity, **described}, player.scorer)
        folder.claim(job.model_copy(update={"fork": player.scorer.portable_fork()}) if player.scorer else job)
        job = folder.job()
        self._warn_of_missing_reasoning(player.policy)
        if self.scored:
            say(f"Scoring with {self._reward_source[1]}.")
        before, start = write_card(job, folder), perf_counter()
        try:
            play(job, set(before))
        except RunError as error:
            error.add_note("The finished parts are kept. Run the same command again to go on.")
            raise
        finally:
            seconds, summaries = perf_counter() - start, write_card(job, folder)
        rows, old_rows = (sum(summary["rows"] for summary in parts.values()) for parts in (summaries, before))
        usage: Counter[str] = Counter()
        for part in summaries.keys() - before.keys():
            usage.update(summaries[part].get("usage", {}))
        return {
            "out": str(folder.path),
            "format": job.format,
            "rows": rows,
            "new_rows": rows - old_rows,
            "episodes": sum(len(job.episodes_of(part)) for part in summaries),
            **({} if self.world.replays else {"failed_episodes": failed_episodes(summaries.values())}),
            "complete": len(summaries) == len(job.parts),
            "rows_per_second": (rows - old_rows) / seconds,
            **({"usage": dict(usage)} if usage else {}),
        }

    def _warn_of_missing_reasoning(self, policy: TextPolicy) -> None:
        prompt = policy.writer.settings
        if prompt.reasoning and prompt.answers == "free" and isinstance(policy, NarratedPolicy):
            say(
                "warning: the prompts ask for reasoning, but this policy's answers are bare calls, so training on them "
                "teaches a model to skip its thinking. Leave out --reasoning, or let a model that reasons play."
            )

    @property
    def _names_a_reward(self) -> bool:
        return bool(self.reward is not None or self.overrides or self.functions)

    @cached_property
    def _is_version_1(self) -> bool:
        """The command that began such a job must finish it, with the same scoring."""
        return not self._names_a_reward and self.folder.job_file.exists() and self.folder.job().reward is None

    @cached_property
    def _reward_source(self) -> tuple[ConfigSource, str]:
        """A config, and words for it."""
        if self._is_version_1:
            return {}, "the default weights, as this job of format version 1 began"
        if isinstance(self.reward, Mapping):
            return self.reward, "the given config's reward"
        if self.reward is not None:
            run = RunFolder(Path(self.reward))
            return run.config_file if run.holds_a_run() else self.reward, f"the reward of {self.reward}"
        name = self.policy_name
        own = run_of(expanded(name)) if name and name.lower() not in self.world.scripted_policies else None
        default = "the default reward and what was given" if self._names_a_reward else "the default reward"
        if not own or (config := own.config()).algorithm == "sft":
            return {}, default
        # The first release's runs have no `world` in their record, and name it in their config.
        if (trained_in := own.record().get("world", config.world)) != self.world.name:
            return {}, f"{default}, since the run was trained in {trained_in}"
        return own.config_file, f"the reward of the run in {own.path}"

    @cached_property
    def _config(self) -> Config:
        fork = [(f"fork.{key}", value) for key, value in self.fork.items()]
        given = load_config(self._reward_source[0])
        scaling = {key: given.trainer[key] for key in Scaling.model_fields if key in given.trainer}
        scoring = given.model_dump(include={"reward", "fork"}, exclude_unset=True) | {"trainer": scaling}
        config = load_config(scoring, [*self.overrides, *fork])
        return config.with_functions(self.functions) if self.functions else config

    def _scorer(self, world: World, prompt: PromptSettings, trial_size: int) -> GroupScorer | None:
        if not self.scored:
            return None
        # Version 1 had no format penalty, which the default prompt settings leave out.
        prompt = PromptSettings() if self._is_version_1 else prompt
        config = self._config
        try:
            rewards = Rewards(world, config.reward, prompt, self.functions, trial_size)
        except UsageError as error:
            if self.reward is None and self._reward_source[0]:
                error.add_note(
                    f"This is {self._reward_source[1]}. --reward CONFIG, or config= in Python, gives another."
                )
            raise
        return GroupScorer(world, rewards, self._config.fork.suited_to(world), Scaling.of_trainer(self._config.trainer))

    def _job(self, prompt: Mapping[str, Any], policy: Mapping[str, Any], scorer: GroupScorer | None) -> Job:
        settings = {
            **self.settings,
            "world": self.world.name,
            "world_digest": self.world.digest,
            "environment": None if self.world.replays else deciding(self.world.environment),
            "scenario": read_text(self.scenario) if self.scenario else None,
            "episodes_a_part": part_size(self.settings["episodes"] * len(self.settings["difficulties"])),
            "prompt": prompt,
            "policy": policy,
            "fork": scorer.fork if scorer else self.fork,
        }
        if scorer and not self._is_version_1:
            settings["reward"] = ScoredWith(weights=scorer.weights, functions=scorer.digests, scaling=scorer.scaling)
        return validated(Job, settings, "rollout")


def write_here(request: DatasetRequest, given: Any, options: Mapping[str, Any]) -> None:
    """In this process, where a user's objects are."""
    request.check()
    with opened_policy(request.world, given, options) as policy:
        player = request.player(with_prompts(policy, request.world, options))
        inline = policy.function if isinstance(policy, FunctionPolicy) else policy
        name = request.policy_name

        def play(job: Job, done: set[int]) -> None:
            with progress("Episodes", job.episodes * len(job.difficulties)) as bar:
                for batch in batches(job, player, job.parts):
                    write_batch(job, player, request.folder, batch, bar.update)

        identity = identify(name, request.world) if name else {"name": name_of(inline), "source": source_digest(inline)}
        request.write(player, identity, play)
