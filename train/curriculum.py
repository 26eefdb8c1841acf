"""Which difficulty the next training episode has, and whether an adversary places its first fires."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from pyre_sim.errors import UsageError, one_of
from pyre_sim.limits import MAX_PLACEMENTS
from pyre_sim.placing import Placements, placements_of, split_placed
from pyre_sim.user_files import Settings
from pyre_sim.world import World
from train.adversary import Adversary

ADVERSARY_KEYS = ("adversary_share", "placements")
STORED_IF_SET = (*ADVERSARY_KEYS, "restart_after")


class CurriculumSettings(Settings):
    kind: Literal["patience", "mix", "adaptive", "adversarial"] = "patience"
    """`patience` moves through the stages; `mix` draws from `mix` from the start; `adaptive` reweighs that mix;
    `adversarial` draws from it too, and has a second learner place the first fires."""
    stages: list[str] | None = Field(default=None, min_length=1)
    """The world's own stages, unless given."""
    mix: dict[str, Annotated[float, Field(ge=0)]] | None = None
    """A weight for each difficulty. Under `patience` it rules the last stage."""
    window: int = Field(default=30, ge=1, le=10**9)
    gate: float = Field(default=0.65, ge=0, le=1)
    patience: int = Field(default=15, ge=1)
    """A stage ends once the success rate of the last `window` episodes has held `gate` for this many running."""
    replay: float = Field(default=0.25, ge=0, le=1)
    """Without a mix, the share of the last stage that replays the one before."""
    floor: float = Field(default=0.05, gt=0)
    """Under `adaptive`, a weight is multiplied by this plus `rate * (1 - rate)`, so no difficulty is dropped."""
    rounds: int = Field(default=1, ge=1, le=64)
    """For GRPO: how many steps of the pool an update may sample, to find enough groups that are not flat."""
    restart_after: int = Field(default=0, ge=0)
    """For GRPO on decisions: above 0, a training episode gives way to a new one after this many steps."""
    adversary_share: float = Field(default=0.5, gt=0, le=1)
    """Under `adversarial`, the share of the starts that the adversary gets. The rest stay ordinary."""
    placements: int = Field(default=16, ge=1, le=MAX_PLACEMENTS)
    """How many it chooses among, for each start. More make it stronger, and slower."""

    @model_validator(mode="after")
    def _mix_has_weight(self) -> Self:
        if self.mix is not None and not sum(self.mix.values()):
            raise UsageError("mix needs a difficulty with a weight above 0")
        return self

    @model_validator(mode="after")
    def _adversary_has_a_use(self) -> Self:
        for key in ADVERSARY_KEYS:
            if self.kind != "adversarial" and not self._is_default(key):
                raise UsageError(f"'{key}' has no effect with 'kind: {self.kind}': set curriculum.kind to adversarial")
        return self

    @model_validator(mode="after")
    def _restarts_need_no_endings(self) -> Self:
        if self.restart_after and self.kind != "mix":
            raise UsageError(f"'kind: {self.kind}' follows how episodes end, which 'restart_after' hides: use mix")
        return self

    @model_serializer(mode="wrap")
    def _without_newer_defaults(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A run that sets none of these keys is stored as it was before they existed."""
        left_out = set(filter(self._is_default, STORED_IF_SET))
        return {key: value for key, value in serialise(self).items() if key not in left_out}

    def _is_default(self, key: str) -> bool:
        return getattr(self, key) == type(self).model_fields[key].default


class Curriculum:
    def __init__(self, settings: CurriculumSettings, world: World) -> None:
        self._settings = settings
        self.restart_after = settings.restart_after
        self._stages = [one_of(name, world.difficulties, "difficulty") for name in settings.stages or world.stages]
        self._mix = {one_of(name, world.difficulties, "difficulty"): w for name, w in (settings.mix or {}).items()}
        self.stage = 0
        self._recent: deque[bool] = deque(maxlen=settings.window)
        self._streak = 0
        self._rolling: dict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=settings.window))
        self.starts: World | Placements = world
        """Whose `reset` starts the training episodes."""
        self.adversary: Adversary | None = None
        if settings.kind == "adversarial":
            self.starts = placements_of(world, "'curriculum.kind: adversarial'")
            self.adversary = Adversary(self.starts, settings.adversary_share, settings.placements)

    @property
    def _settled(self) -> bool:
        return self._settings.kind != "patience" or self.stage == len(self._stages) - 1

    def shares(self) -> dict[str, float]:
        shares = self._planned_shares()
        if self._settings.kind != "adaptive":
            return shares
        weights = {name: share * (self._settings.floor + self._doubt(name)) for name, share in shares.items()}
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}

    def _doubt(self, difficulty: str) -> float:
        """The variance of success: a difficulty that is always won, or always lost, has little to teach."""
        results = self._rolling[difficulty]
        # One imagined win and one loss keep a few results from deciding the mix.
        rate = (sum(results) + 1) / (len(results) + 2)
        return rate * (1 - rate)

    def _planned_shares(self) -> dict[str, float]:
        if not self._settled:
            return {self._stages[self.stage]: 1.0}
        if self._mix:
            return {name: weight / sum(self._mix.values()) for name, weight in self._mix.items()}
        if self._settings.kind != "patience" or len(set(self._stages[-2:])) == 1:
            names = self._stages[-1:] if self._settings.kind == "patience" else self._stages
            return {name: names.count(name) / len(names) for name in names}
        return {self._stages[-2]: self._settings.replay, self._stages[-1]: 1 - self._settings.replay}

    def draw(self, seed: int) -> str:
        shares = self.shares()
        return str(np.random.default_rng(seed).choice(list(shares), p=list(shares.values())))

    def difficulty_of(self, name: str) -> str:
        """Without the adversary's placement. Another world may have that mark in a difficulty's own name."""
        return split_placed(name)[0] if self.adversary else name

    def record(self, difficulty: str, success: bool) -> None:
        if self._settings.kind == "adaptive":
            self._rolling[difficulty].append(success)
        # An episode left over from an easier stage says nothing about this one.
        if self._settled or difficulty != self._stages[self.stage]:
            return
        self._recent.append(success)
        passing = len(self._recent) == self._settings.window and np.mean(self._recent) >= self._settings.gate
        self._streak = self._streak + 1 if passing else 0
        if self._streak >= self._settings.patience:
            self.restore({"stage": self.stage + 1, "recent": [], "streak": 0})

    def state(self) -> dict[str, Any]:
        rolling = {name: list(results) for name, results in self._rolling.items()}
        state = {"stage": self.stage, "recent": list(self._recent), "streak": self._streak, "rolling": rolling}
        return state | ({"adversary": self.adversary.state()} if self.adversary else {})

    def restore(self, state: Mapping[str, Any]) -> None:
        self.stage = state["stage"]
        self._streak = state["streak"]
        self._recent = deque(state["recent"], maxlen=self._settings.window)
        for name, results in state.get("rolling", {}).items():
            self._rolling[name] = deque(results, maxlen=self._settings.window)
        if self.adversary:
            self.adversary.restore(state["adversary"])
