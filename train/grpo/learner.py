"""GRPO with a group for each decision.

The textbook gives a group of whole answers one reward each. An episode here is up to 200 steps, and one
reward would say little about any of them. But the world forks cheaply, so every step is scored by itself:

1. Each live episode in the pool gives a decision: a state and its prompt.
2. The sampler draws a group of answers to that prompt.
3. Each distinct action is played on a fork, and the continuation plays the fork on to the horizon.
4. Each rubric's discounted sum along the fork is one of TRL's reward functions.
5. TRL makes the advantages within each group and updates the adapter.
6. The group's first answer, whatever its reward, advances the live episode.

With `curriculum.rounds` above 1, the pool steps on until it has given a batch of groups that are not flat.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from accelerate.utils import gather_object
from numpy.typing import NDArray

from pyre_sim.world import as_actions
from rollout.forks import continuation_of, fork_returns
from rollout.policies.model import Group, ModelPolicy
from train.plan import Plan
from train.pool import Pool
from train.runs.learner import Learner
from train.runs.ranks import raise_on_all_ranks
from train.trl_bridge.samplers import TrainingSampler

FLAT_WITHIN = 1e-6


class DecisionRollout(Learner):
    """TRL's `rollout_func`. The prompts that TRL passes in are placeholders; the pool has the real ones."""

    def __init__(self, plan: Plan, trainer: Any, policy: ModelPolicy, sampler: TrainingSampler) -> None:
        super().__init__(trainer, policy, sampler)
        args, self._plan = trainer.args, plan
        size = args.generation_batch_size // args.num_generations // args.world_size
        self.pool = Pool(plan.world, plan.curriculum, size, args.seed, args.process_index, args.world_size)
        self._continuation = continuation_of(plan.config.fork, plan.world, policy)

    def __call__(self, placeholders: list[Any], trainer: Any) -> dict[str, Any]:
        size, weights = len(self.pool.episodes), list(self._plan.reward_weights.values())
        groups: list[Group] = []
        returns = np.empty((0, trainer.num_generations, len(weights)))
        with self.sampler.current(), self.sampler.watch.timing("simulator"):
            for _ in range(self._plan.config.curriculum.rounds):
                more_groups, more_returns = self._decide(trainer.num_generations)
                groups, returns = groups + more_groups, np.concatenate([returns, more_returns])
                flat = np.ptp(returns @ weights, axis=1) < FLAT_WITHIN
                if all(gather_object([np.count_nonzero(~flat) >= size])):
                    break
        trainer.add_metric("flat_group_share", flat.mean())
        trainer.add_metric("unreadable_share", _unreadable(groups).mean())
        kept = np.sort(np.argsort(flat, kind="stable")[:size])
        self.groups, self.rewards = [groups[index] for index in kept], returns[kept] @ weights
        return _as_rows(self.groups, returns[kept])

    def _decide(self, samples: int) -> tuple[list[Group], NDArray[np.float64]]:
        """One step of the pool: its groups, and their returns as `[decision, sample, reward function]`."""
        episodes, plan = self.pool.episodes, self._plan
        fork_steps: list[int] = []
        with raise_on_all_ranks():
            groups = self.policy.groups(episodes, episodes.running(), samples)
            actions = as_actions([[answer.action for answer in group.answers] for group in groups])
            returns = fork_returns(
                episodes, actions, self._continuation, plan.scorer, plan.config.fork, fork_steps.append
            )
        self.pool.advance(actions[:, 0], sum(fork_steps))
        if plan.config.prompt.answers == "free":
            returns = np.dstack([returns, -1.0 * _unreadable(groups)])
        return groups, returns

    @property
    def decisions_per_update(self) -> float:
        return super().decisions_per_update / self.trainer.num_generations / self.trainer.num_iterations

    @property
    def can_pause(self) -> bool:
        return self.trainer.between_generations

    def figures(self) -> dict[str, float]:
        return self.pool.figures()

    def state(self) -> dict[str, Any]:
        return self.pool.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        self.pool.restore(state)


def _unreadable(groups: list[Group]) -> NDArray[np.bool_]:
    return np.array([[not answer.readable for answer in group.answers] for group in groups])


def _as_rows(groups: list[Group], returns: NDArray[np.float64]) -> dict[str, Any]:
    """The ids go to the loss exactly as they were sampled, never by way of text."""
    rows = [(group, completion) for group in groups for completion in group.completions]
    chosen = bool(groups[0].request.allowed_ids)
    return {
        "prompt_text": [group.prompt for group, _ in rows],
        "prompt_ids": [list(group.request.prompt_ids) for group, _ in rows],
        "completion_ids": [completion.ids for _, completion in rows],
        "logprobs": [completion.logprobs for _, completion in rows],
        "sampling_mask": [[group.request.allowed_ids] for group, _ in rows] if chosen else None,
        "returns": returns.reshape(len(rows), -1).tolist(),
    }


def reward_function(name: str, column: int) -> Callable[..., list[float]]:
    """Hands TRL one column of the fork returns, under the name that its curve will have."""

    def read(returns: list[list[float]], **_: Any) -> list[float]:
        return [row[column] for row in returns]

    read.__name__ = name
    return read
