"""The training pool as the vector environment that stable-baselines3 steps."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from pyre_sim.world import Encoding, Ending
from rollout.environments.frames import FrameStack
from train.config.task import Task
from train.pool import Pool
from train.runs.stopwatch import Stopwatch


class PoolEnv(VecEnv):
    """A timeout ends the return as a death does: it has a penalty of its own, so no value is added after it."""

    render_mode = None

    def __init__(self, task: Task, encoding: Encoding) -> None:
        self._settings = task.config.ppo
        self._scorer = task.rewards.rubrics
        self._encoding = encoding
        size = self._settings.envs
        self.pool = Pool(task.world, task.curriculum, size, task.config.seed, rank=0, ranks=1)
        self.watch = Stopwatch("simulator")
        self._rows = np.arange(size)
        self._stack = FrameStack(encoding, size)
        self._notes = np.zeros((size, encoding.notes), np.int64)
        self._tally: Counter[str] = Counter()
        self._scores = np.zeros(len(task.rewards.rubrics.names))
        self._shaping = 0.0
        self._steps = 0
        observations = spaces.Box(-1, 1, (encoding.frames * encoding.size,), np.float32)
        super().__init__(size, observations, spaces.Discrete(encoding.slots))

    def reset(self) -> NDArray[np.float32]:
        """Shows the episodes as they stand, since they may come from a checkpoint."""
        self._seen = self._stack.observe(self.pool.episodes, self._rows)
        return self._seen.observations

    def action_masks(self) -> NDArray[np.bool_]:
        return self._seen.masks

    def step_async(self, actions: NDArray[np.int64]) -> None:
        self._slots = actions

    def step_wait(self) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        with self.watch.timing("simulator"):
            facts = self.pool.step(self._seen.actions[self._rows, self._slots])
            scores, ended = self._scorer(facts), facts["ending"] != Ending.RUNNING.value
            rewards = scores @ self._scorer.weights
            if self._settings.shaping:
                shaping = self.pool.episodes.shaping(self._encoding.name, self._rows, self._notes)
                rewards += shaping
                self._shaping += float(shaping.sum())
                self._notes[ended] = 0
            self._scores += scores.sum(axis=0)
            self._steps += self.num_envs
            for difficulty, success in self.pool.replace_ended():
                self._tally.update({f"played/{difficulty}": 1, f"won/{difficulty}": int(success)})
            scaled = (rewards * self._settings.reward_scale).astype(np.float32)
            return self.reset(), scaled, ended, [{} for _ in range(self.num_envs)]

    def figures(self) -> dict[str, float]:
        """The rewards are means over the steps since the last call, before `reward_scale`."""
        means, shaping = self._scores / self._steps, self._shaping / self._steps
        self._scores = np.zeros_like(self._scores)
        self._shaping = 0.0
        self._steps = 0
        return {
            "reward": float(means @ self._scorer.weights) + shaping,
            **{f"rewards/{name}/mean": mean for name, mean in zip(self._scorer.names, means.tolist(), strict=True)},
            **({"shaping": shaping} if self._settings.shaping else {}),
            **self.pool.figures(),
            **self._tally,
        }

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What a checkpoint keeps beside `state`, and a resume writes back in place."""
        return {"frames": self._stack.frames, "moments": self._stack.moments, "notes": self._notes}

    def state(self) -> dict[str, Any]:
        return {"pool": self.pool.state(), "tally": dict(self._tally)}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.pool.restore(state["pool"])
        self._tally = Counter(state["tally"])

    # stable-baselines3 reaches the members of a batch through these. Here one object is all of them.

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **options: Any) -> list[Any]:
        results = getattr(self, method_name)(*arguments, **options)
        return [results[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """The episodes are plain arrays, so nothing is left to release."""
