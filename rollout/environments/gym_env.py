"""Worlds as Gymnasium environments: one episode at a time, or a batch on the simulator's own arrays."""

import string
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from pyre_sim import Ending, UsageError, load_world
from pyre_sim.errors import one_of, suggest
from pyre_sim.limits import MAX_ENVS, check_limit
from pyre_sim.registry import DEFAULT_WORLD
from pyre_sim.user_files import validated
from pyre_sim.world import SEED_LIMIT, Actions, as_actions
from reward import Scorer
from rollout.environments.frames import FrameStack
from rollout.environments.rendering import RENDERERS
from rollout.prompts.settings import PromptSettings
from rollout.seeds import STREAM_BITS

OBSERVATIONS = ("grid", "text")
LONGEST_TEXT = 16_384
METADATA = {"render_modes": list(RENDERERS), "render_fps": 4}


class WorldVectorEnv(VectorEnv):
    """A batch in one simulator call. An episode that ends is replaced on the next step, as is Gymnasium's default."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        world: str = DEFAULT_WORLD,
        *,
        observation: str = "grid",
        encoding: str | None = None,
        difficulty: str | None = None,
        scenario: str | Path | None = None,
        style: str = "narrative",
        memory: str = "none",
        render_mode: str | None = None,
    ) -> None:
        if not _is_whole(num_envs) or num_envs < 1:
            raise UsageError(f"num_envs must be a whole number, 1 or more, not {num_envs!r}")
        check_limit(num_envs, MAX_ENVS, "environments")
        self.num_envs = num_envs
        self.world = load_world(world, scenario)
        self.encoding = self.world.encoding(encoding)
        self._scorer = Scorer(self.world)
        self.render_mode = None if render_mode is None else one_of(render_mode, RENDERERS, "render_mode")
        self._text = one_of(observation, OBSERVATIONS, "observation") == "text"
        self._prompt = validated(PromptSettings, {"style": style, "memory": memory}, "environment")
        difficulty = self.world.usual_difficulty if difficulty is None else difficulty
        self._difficulty = one_of(difficulty, self.world.difficulties, "difficulty")
        if self.render_mode:
            self.world.require("pictures", "render_mode")
        self.single_observation_space = (
            spaces.Text(LONGEST_TEXT, charset=string.printable)
            if self._text
            else spaces.Box(-1, 1, (self.encoding.frames * self.encoding.size,), np.float32)
        )
        self.single_action_space = spaces.Discrete(self.encoding.slots)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._rows = np.arange(num_envs)
        self._stack = FrameStack(self.encoding, num_envs)
        self.generators = [np_random()[0] for _ in range(num_envs)]
        """Where each environment draws the seeds of its episodes."""
        self._started = False

    def _drawn_seed(self, row: int) -> int:
        # Below the streams of training and evaluation, so an agent trained here has met no held-out episode.
        return int(self.generators[row].integers(2**STREAM_BITS))

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Environment `i` plays the episode `seed + i`. The option `difficulty` holds until it is given again."""
        for key in (options or {}).keys() - {"difficulty"}:
            raise UsageError(f"unknown option {key!r}. {suggest(key, ['difficulty'])}")
        difficulty = one_of((options or {}).get("difficulty", self._difficulty), self.world.difficulties, "difficulty")
        seeds = self._seeds(seed)
        for row, given in enumerate(seeds):
            if given is not None:
                self.generators[row], _ = np_random(given)
        if seeds[0] is not None:
            super().reset(seed=seeds[0])
        chosen = [self._drawn_seed(row) if given is None else given for row, given in enumerate(seeds)]
        self.episodes = self.world.reset(chosen, difficulty)
        self._difficulty = difficulty
        self._started = True
        return self._observe(np.zeros((self.num_envs, len(self._scorer.world_rubrics))))

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None or _is_whole(seed):
            seed = [None if seed is None else seed + row for row in range(self.num_envs)]
        if np.ndim(seed) != 1 or len(seed) != self.num_envs:
            raise UsageError(f"give one whole number as the seed, or one for each of the {self.num_envs} environments")
        if not all(given is None or (_is_whole(given) and 0 <= given < SEED_LIMIT) for given in seed):
            raise UsageError(f"a seed must be a whole number from 0 to {SEED_LIMIT - 1}")
        return [None if given is None else int(given) for given in seed]

    def step(
        self, actions: Any
    ) -> tuple[Any, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]]:
        self._check_started()
        codes, running, ended = self._codes(actions), self.episodes.running(), np.flatnonzero(self.episodes.endings)
        rubrics = np.zeros((self.num_envs, len(self._scorer.world_rubrics)))
        rubrics[running] = self._scorer(self.episodes.step(running, codes[running]))[:, : rubrics.shape[1]]
        if len(ended):
            self.episodes.put(
                ended, self.world.reset([self._drawn_seed(row) for row in ended.tolist()], self._difficulty)
            )
        observations, info = self._observe(rubrics)
        # A grade is final at the step limit, so there the limit is the task's own end.
        truncated = (self.episodes.endings == Ending.TIMEOUT.value) & (not self.world.graded)
        return observations, rubrics.sum(axis=1), self.episodes.endings.astype(bool) & ~truncated, truncated, info

    def _codes(self, actions: Any) -> Actions:
        """From slots, or from text in any form that the world reads. Unreadable text waits."""
        if isinstance(actions, list | tuple) and all(isinstance(action, str) for action in actions):
            if len(actions) == self.num_envs:
                parsed = map(self.world.parse_action, actions)
                return as_actions([self.world.idle_action if action is None else action for action in parsed])
        else:
            slots = np.asarray(actions)
            fits = slots.shape == (self.num_envs,) and slots.dtype.kind in "iu"
            if fits and 0 <= slots.min() <= slots.max() < self.encoding.slots:
                return self._seen.actions[self._rows, slots]
        raise UsageError(
            f"each environment takes one action: a whole number from 0 to {self.encoding.slots - 1}, or a call as text"
        )

    def _observe(self, rubrics: NDArray[np.float64]) -> tuple[Any, dict[str, Any]]:
        self._seen = self._stack.observe(self.episodes, self._rows)
        observations: Any = self._seen.observations
        if self._text:
            views = self.episodes.views(self._rows, self._prompt.style, self._prompt.memory)
            observations = tuple(view.text for view in views)
        info = {
            "action_mask": self.action_masks().astype(np.int8),
            "seed": self.episodes.seeds.copy(),
            "is_success": self.episodes.endings == Ending.SUCCESS.value,
            "rubrics": self._for_all(dict(zip(self._scorer.world_rubrics, rubrics.T, strict=True))),
        }
        if self.world.graded:
            info["score"] = self.episodes.grades(self._rows)
        return observations, self._for_all(info)

    def _for_all(self, info: dict[str, Any]) -> dict[str, Any]:
        """Gymnasium's wrappers read `_key` to learn which environments have `key`."""
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}

    def action_masks(self) -> NDArray[np.bool_]:
        self._check_started()
        return self._seen.masks.copy()

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        self._check_started()
        return tuple(RENDERERS[self.render_mode](self.episodes.picture(row)) for row in range(self.num_envs))

    def _check_started(self) -> None:
        if not self._started:
            raise gymnasium.error.ResetNeeded("call reset first")


class WorldEnv(gymnasium.Env):
    """One episode at a time. It takes the keywords of `WorldVectorEnv`."""

    metadata = METADATA

    def __init__(self, world: str = DEFAULT_WORLD, render_mode: str | None = None, **options: Any) -> None:
        self._batch = batch = WorldVectorEnv(1, world, render_mode=render_mode, **options)
        self.observation_space = batch.single_observation_space
        self.action_space = batch.single_action_space
        self.render_mode = batch.render_mode
        self._ended = False

    def reset(self, *, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._batch.generators[0] = self.np_random
        observations, info = self._batch.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        self._ended = False
        return observations[0], _only(info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._ended:
            raise gymnasium.error.ResetNeeded("the episode has ended: call reset before the next step")
        observations, rewards, terminated, truncated, info = self._batch.step([action])
        self._ended = bool(terminated[0] or truncated[0])
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), _only(info)

    def action_masks(self) -> NDArray[np.bool_]:
        return self._batch.action_masks()[0]

    def render(self) -> Any:
        pictures = self._batch.render()
        return pictures[0] if pictures else None


def _is_whole(number: object) -> bool:
    return isinstance(number, int | np.integer) and not isinstance(number, bool)


def _only(info: Mapping[str, Any]) -> dict[str, Any]:
    """The info of a batch of one, as a single environment gives it."""
    return {
        key: _only(values) if isinstance(values, dict) else values[0] if values.ndim > 1 else values.item()
        for key, values in info.items()
        if not key.startswith("_")
    }
