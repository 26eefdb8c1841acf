"""One episode of a world, as an OpenEnv environment."""

from collections.abc import Iterator
from importlib.metadata import version
from itertools import count
from typing import Any

from openenv.core.env_server import Action, Environment, Observation, State
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import BaseModel, ConfigDict, Field

from pyre_rl.server import generic
from pyre_rl.server.dialect import Dialect
from pyre_rl.server.generic import ROW
from pyre_sim import Ending, UsageError
from pyre_sim.array_world import ArrayEpisodes, ArrayWorld
from pyre_sim.errors import one_of
from pyre_sim.world import SEED_LIMIT, Episodes, World, as_actions
from reward import Scorer

SEED_STRIDE = 37


class OutOfTurn(UsageError):
    """A well-formed request that the episode is in no state to take."""


class ResetOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    difficulty: str | None = Field(default=None, max_length=255)
    seed: int | None = Field(default=None, ge=0, lt=SEED_LIMIT)
    episode_id: str | None = Field(default=None, max_length=255)


def default_seeds(first: int) -> Iterator[int]:
    return (seed % SEED_LIMIT for seed in count(first, SEED_STRIDE))


class WorldEnvironment(Environment):
    """A server's environments share `seeds`, so that its sessions do not all play the same episodes."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, world: World, dialect: Dialect, seeds: Iterator[int]) -> None:
        super().__init__()
        self._world = world
        self._dialect = dialect
        self._seeds = seeds
        self._scorer = Scorer(world)
        self._episodes: Episodes | None = None
        self._episode_id: str | None = None

    @property
    def episodes(self) -> Episodes:
        """A batch of one."""
        if self._episodes is None:
            # OpenEnv's client reconnects unasked, so this is all that it shows of a session that expired.
            raise OutOfTurn("there is no episode: reset first (a session that was left idle has lost its own)")
        return self._episodes

    def reset(self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any) -> Observation:
        options = ResetOptions.model_validate({"seed": seed, "episode_id": episode_id, **kwargs})
        asked = self._world.usual_difficulty if options.difficulty is None else options.difficulty
        # Checked first, so that a refused reset uses up no seed.
        difficulty = one_of(asked, self._world.difficulties, "difficulty")
        self._episodes = self._world.reset([next(self._seeds) if seed is None else seed], difficulty)
        self._episode_id = episode_id
        return self._observation(dict.fromkeys(self._scorer.world_rubrics, 0.0))

    def step(self, action: Action, timeout_s: float | None = None, **kwargs: Any) -> Observation:
        if ending := Ending(self.episodes.endings[0]):
            raise OutOfTurn(f"the episode has ended in {ending.name.lower()}: reset before the next step")
        own = self._dialect.action_code
        return self.play(own(action) if own else generic.action_code(action, self._world, self.episodes))

    def play(self, code: int) -> Observation:
        facts = self.episodes.step(ROW, as_actions([code]))
        return self._observation(dict(zip(self._scorer.world_rubrics, self._scorer(facts)[0].tolist(), strict=False)))

    # Without these two OpenEnv hands each call to a thread, which gains nothing for work that holds the GIL.
    async def reset_async(self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any) -> Observation:
        return self.reset(seed, episode_id, **kwargs)

    async def step_async(self, action: Action, timeout_s: float | None = None, **kwargs: Any) -> Observation:
        return self.step(action)

    def _observation(self, rubrics: dict[str, float]) -> Observation:
        fields = self.episodes.observation(0)
        metadata = fields.get("metadata", {}) | {"rubrics": rubrics}
        reward = round(sum(rubrics.values()), 10)
        return self._dialect.observation_type.model_validate(fields | {"reward": reward, "metadata": metadata})

    @property
    def state(self) -> State:
        if self._episodes is None:
            return State()
        named = {} if self._episode_id is None else {"episode_id": self._episode_id}
        own = self._dialect.state
        fields = own(self._episodes) if own else generic.state(self._world, self._episodes)
        return self._dialect.state_type.model_validate(fields | named)

    @property
    def graded(self) -> bool:
        return self._world.graded

    def grade(self) -> dict[str, Any]:
        """Of the episode so far. Its parts are unweighted, and empty unless the world names them."""
        episodes = self.episodes
        parts: dict[str, float] = {}
        if isinstance(self._world, ArrayWorld) and isinstance(episodes, ArrayEpisodes):
            parts = {name: float(part[0]) for name, part in self._world.grade_parts(episodes.states).items()}
        progress = {"step_count": int(episodes.steps[0]), "done": bool(episodes.endings[0])}
        return {"score": float(episodes.grades(ROW)[0]), "parts": parts} | progress

    def get_metadata(self) -> EnvironmentMetadata:
        return EnvironmentMetadata(name=self._world.name, description=self._world.goal, version=version("pyre-rl"))
