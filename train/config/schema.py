"""What a training run can be told. docs/configuration.md describes each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from pyre_sim.errors import UsageError
from pyre_sim.limits import MAX_ENVS, MAX_EPISODES
from pyre_sim.registry import DEFAULT_WORLD, spelt_one_way
from pyre_sim.user_files import Settings, validated
from reward.settings import Functions, RewardSettings
from rollout.forks import ForkSettings
from rollout.prompts.settings import PromptSettings
from rollout.whole_episodes import GigpoSettings
from train.curriculum import CurriculumSettings

_COMMON_DEFAULTS = {
    "learning_rate": 2e-4,
    "warmup_steps": 5,
    "gradient_checkpointing": False,
    "save_steps": 25,
    "save_total_limit": 2,
    "report_to": "none",
}
TRAINER_DEFAULTS = {
    "grpo": {
        **_COMMON_DEFAULTS,
        "max_steps": 200,
        "num_generations": 8,
        "per_device_train_batch_size": 128,
        # TRL divides by each group's own spread, which makes a gap of 0.01 weigh as much as a death.
        "scale_rewards": "none",
        "disable_dropout": True,
    },
    "sft": {**_COMMON_DEFAULTS, "num_train_epochs": 1, "per_device_train_batch_size": 16},
    "ppo": {
        **{key: _COMMON_DEFAULTS[key] for key in ("save_steps", "save_total_limit", "report_to")},
        "max_steps": 200,
        "n_steps": 32,
        "batch_size": 512,
        "n_epochs": 4,
        "gamma": 0.97,
    },
}
LORA_DEFAULTS = {"r": 16, "lora_alpha": 32, "target_modules": "all-linear", "task_type": "CAUSAL_LM"}
_GRPO_KEYS = ("grouping", "gigpo", "max_decisions", "score_actions", "final_entropy_share", "overlap", "fork", "guard")
LANGUAGE_KEYS = ("model", "adapter", "dataset", "prompt", "samples", "lora", *_GRPO_KEYS)
"""What only a language model has."""
IGNORED_BY_SFT = ("reward", "curriculum", *_GRPO_KEYS)
"""Imitation plays no episodes to learn from. The first release stored these with its runs, so they must load."""


class EvaluationSettings(Settings):
    episodes: int = Field(default=40, ge=0, le=MAX_EPISODES)
    """Per difficulty, for the before-and-after table. 0 skips it."""
    untrained_episodes: int | None = Field(default=None, ge=1)
    """At most so many of those for the untrained policy, whose episodes are the longest."""
    difficulties: list[str] | None = Field(default=None, min_length=1)
    validate_every: int = Field(default=50, ge=0)
    """Updates between validations, which pick the best adapter. 0 skips them."""
    validation_episodes: int = Field(default=20, ge=1, le=MAX_EPISODES)
    stand_in_every: int = Field(default=0, ge=0)
    """Updates between the stand-in's validations: a quick estimate of the policy's success. 0 skips them."""


class GuardSettings(Settings):
    window: int = Field(default=10, ge=1, le=10**9)
    """The guards judge this many updates together."""
    flat_share: float = Field(default=0.95, gt=0, le=1)
    """Warns when this share of the groups has no spread in reward."""
    unreadable_rise: float = Field(default=0.4, gt=0, le=1)
    """Stops the run when the unreadable share climbs this far above its lowest."""
    sampler_gap: float = Field(default=0.1, gt=0)
    """Warns when the sampler's log-probabilities stay this far from the trainer's, in nats per token."""


class SampleSettings(Settings):
    every: int = Field(default=25, ge=1)
    """Updates between the groups in `samples.jsonl`. The first and the last update always have some."""
    groups: int = Field(default=3, ge=0, le=1024)


class PpoSettings(Settings):
    encoding: str | None = None
    """The world's first, unless given."""
    shaping: bool = False
    """Adds the encoding's own shaping to the training signal."""
    envs: int = Field(default=64, ge=1, le=MAX_ENVS)
    """Episodes played side by side."""
    trunk: list[Annotated[int, Field(ge=1, le=16_384, strict=True)]] = Field(default_factory=list)
    """Widths of normalised layers that the policy and the value share, before those of `net_arch`."""
    reward_scale: float = Field(default=1.0, gt=0)
    """Multiplies the training signal. Returns near 1 suit a fresh value network."""
    final_learning_rate_share: float = Field(default=1.0, ge=0, le=1)
    """The learning rate falls in a line to this share of itself."""
    max_episodes: int = Field(default=0, ge=0)
    """Above 0, the run ends with the update in which this many have finished, if `max_steps` has not ended it."""


class Config(Settings):
    format_version: Literal[1] = 1
    algorithm: Literal["grpo", "sft", "ppo"] = "grpo"
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    adapter: str | None = None
    """An adapter to start from: a run's folder, an adapter's, or a Hub id."""
    dataset: str | None = None
    """What `sft` imitates: a folder from `pyre-rl rollout --format sft`, or its Hub id."""
    world: str = DEFAULT_WORLD
    scenario: str | None = None
    environment: dict[str, Any] = Field(default_factory=dict)
    """How to talk to a text environment from elsewhere."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    prompt: PromptSettings = PromptSettings()
    reward: RewardSettings = RewardSettings()
    grouping: Literal["decision", "episode", "gigpo"] | None = None
    """What a group is. Unless given, `decision` in a world that forks, and else `episode`."""
    gigpo: GigpoSettings = GigpoSettings()
    max_decisions: int = Field(default=0, ge=0)
    """Above 0, the run ends with the update that brings its decisions to this many, if `max_steps` has not ended it."""
    score_actions: Literal["sampled", "all"] = "sampled"
    """`all` puts every legal action in each group, weighted by its probability."""
    final_entropy_share: float = Field(default=1.0, ge=0, le=1)
    """`trainer.entropy_coef` falls in a line to this share of itself."""
    overlap: bool = False
    """A vLLM server samples the next batch during the update, so rows are one batch's updates old."""
    fork: ForkSettings = ForkSettings()
    curriculum: CurriculumSettings = CurriculumSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    guard: GuardSettings = GuardSettings()
    samples: SampleSettings = SampleSettings()
    ppo: PpoSettings = PpoSettings()
    trainer: dict[str, Any] = Field(default_factory=dict, validate_default=True)
    """TRL's `GRPOConfig` or `SFTConfig`, or sb3-contrib's `MaskablePPO`, under their own names."""
    lora: dict[str, Any] = LORA_DEFAULTS
    """PEFT's `LoraConfig`, under its own names, and `top_layers`: only so many of the last layers are adapted."""

    @field_validator("trainer")
    @classmethod
    def _fill_trainer(cls, given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        loading = given.get("model_init_kwargs")
        if {"hub_token", "token", "use_auth_token"} & {*given, *(loading if isinstance(loading, dict) else ())}:
            raise UsageError("a token would be stored with the run: set HF_TOKEN or run 'hf auth login'")
        return TRAINER_DEFAULTS[info.data.get("algorithm", "grpo")] | given

    @field_validator("model")
    @classmethod
    def _name_a_model(cls, given: str) -> str:
        if not given.strip():
            raise UsageError("is blank: name a folder or a Hub id")
        return given

    @field_validator("world")
    @classmethod
    def _spell_world_one_way(cls, given: str) -> str:
        return spelt_one_way(given)

    @field_validator("lora")
    @classmethod
    def _fill_lora(cls, given: dict[str, Any]) -> dict[str, Any]:
        return LORA_DEFAULTS | given

    @model_validator(mode="after")
    def _only_sft_has_a_dataset(self) -> Self:
        if (self.algorithm == "sft") != bool(self.dataset):
            raise UsageError("'algorithm: sft' needs a 'dataset', and no other algorithm takes one")
        return self

    @model_validator(mode="after")
    def _every_setting_has_a_use(self) -> Self:
        for key in self._unused_keys():
            if getattr(self, key) != type(self).model_fields[key].default:
                raise UsageError(f"'{key}' has no effect with 'algorithm: {self.algorithm}': leave it out")
        if self.algorithm != "grpo" and self.reward.text:
            raise UsageError(f"a reward on the text has no effect with 'algorithm: {self.algorithm}': leave it out")
        if self.algorithm != "grpo" and self.curriculum.rounds != 1:
            raise UsageError(f"'curriculum.rounds' has no effect with 'algorithm: {self.algorithm}': leave it out")
        return self

    def _unused_keys(self) -> tuple[str, ...]:
        return LANGUAGE_KEYS if self.algorithm == "ppo" else ("ppo",)

    def with_functions(self, functions: Functions) -> Self:
        if self.algorithm == "sft":
            raise UsageError("rewards have no effect with 'algorithm: sft': leave them out")
        reward = self.reward.including(functions).model_dump()
        return validated(type(self), self.model_dump(exclude_unset=True) | {"reward": reward}, "config")

    def ignored_sections(self) -> list[str]:
        defaults = type(self).model_fields
        changed = [key for key in IGNORED_BY_SFT if getattr(self, key) != defaults[key].default]
        return changed if self.algorithm == "sft" else []

    def in_use(self) -> dict[str, Any]:
        """The settings that the algorithm reads."""
        return self.model_dump(exclude=set(self._unused_keys()))
