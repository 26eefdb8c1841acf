"""What the viewer needs of a run's config. Loading all of it would import the run's world and its rewards."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from pyre_rl.viewer.credit import default_weight
from pyre_sim.registry import DEFAULT_WORLD
from pyre_sim.user_files import Settings, parse_mapping, validated
from reward.settings import RewardSettings
from rollout.rewards import FORMAT_PENALTY
from rollout.scoring import Scaling


class RunSettings(Settings):
    algorithm: str = "grpo"
    world: str = DEFAULT_WORLD
    grouping: str | None = None
    reward: RewardSettings = RewardSettings()
    trainer: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def read(cls, text: str, source: str) -> "RunSettings":
        config = parse_mapping(text, source)
        return validated(cls, {key: config[key] for key in cls.model_fields if config.get(key) is not None}, source)

    @property
    def normalised(self) -> bool:
        """Whether each reward was standardised within its group before it was weighted."""
        return Scaling.of_trainer(self.trainer).multi_objective_aggregation == "normalize_then_sum"

    def weights(self, names: Iterable[str]) -> dict[str, float]:
        given = {name.strip().lower(): weight for name, weight in self.reward.weights.items()}
        given[FORMAT_PENALTY] = self.reward.format_penalty
        return {name: given.get(name.lower(), default_weight(name)) for name in names}
