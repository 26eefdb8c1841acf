"""GRPO with a group of whole episodes for each start: `grouping: episode`, as in the textbook, or `gigpo`.

1. Each start is played `num_generations` times to its end.
2. Every step gets its episode's advantage. GiGPO adds one among the steps taken from the same observation.
3. TRL updates the adapter on all the steps at once.
"""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from accelerate.utils import gather_object

from pyre_sim.errors import UsageError
from rollout.collect import Batch, Group
from rollout.scoring import AnswerScorer, Scaling, weighted_mean
from rollout.whole_episodes import collect_episodes, episode_advantages, returns_of
from train.grpo.base import GroupLearner, warn
from train.pool import Progress
from train.runs.learner import Metrics
from train.trl_bridge.episode_trainer import EpisodeTrainer


class EpisodeLearner(GroupLearner):
    def _prepare(self) -> dict[str, Any]:
        self.scorer = AnswerScorer(self.task.rewards, Scaling.of_trainer(self.options))
        if self.options.get("log_completions"):
            raise UsageError("trainer.log_completions needs 'grouping: decision'. samples.jsonl has whole episodes")
        config = self.task.config
        for key in ("score_actions", "fork"):
            if getattr(config, key) != type(config).model_fields[key].default:
                warn(f"'{key}' has no effect with 'grouping: {config.grouping}'")
        self._counts = {"decisions": 0, "failed_episodes": 0}
        return super()._prepare()

    def _make_trainer(self, model: Any, **options: Any) -> Any:
        self.progress = Progress(self.task.curriculum, self.args.seed, self.rank, self.ranks)
        return EpisodeTrainer(model, lambda: self.next_batch(), list(self.scorer.weights), **options)

    def _collector(self) -> Callable[[], Batch]:
        seeds, difficulties = self.progress.next_starts(self.groups_per_rank)
        sampling = self.policy, self.scorer, self.args.num_generations, self.step
        return partial(collect_episodes, self.task.curriculum.starts, seeds, difficulties, *sampling)

    def _advance(self, batch: Batch) -> Batch:
        self.progress.count_steps(sum(len(group.answers) for group in batch.groups))
        seeds = [group.seed for group in batch.groups for _ in {place.member for place in group.places}]
        self.progress.record(batch.results, seeds)
        self._counts["failed_episodes"] += sum(gather_object([batch.failed]))
        # Whether a group is flat shows only in its advantages.
        return batch._replace(groups=self._with_advantages(batch.groups, batch.groups))

    def _with_advantages(self, own: list[Group], among: list[Group], first: int = 0) -> list[Group]:
        config = self.task.config
        advantages = episode_advantages(among, self.scorer, config.gigpo if config.grouping == "gigpo" else None)
        return [group._replace(advantages=each) for group, each in zip(own, advantages[first:], strict=False)]

    def _scaled_together(self, groups: list[Group]) -> list[Group]:
        by_rank = gather_object([[group._replace(answers=[]) for group in groups]])
        everyones = [group for some in by_rank for group in some]
        self._counts["decisions"] += sum(len(group.places) for group in everyones)
        self._log_returns(everyones)
        return self._with_advantages(groups, everyones, sum(map(len, by_rank[: self.rank])))

    def _log_returns(self, groups: list[Group]) -> None:
        returns = np.concatenate(list(map(returns_of, groups)))
        totals = self.scorer.totals(returns)
        self.trainer.log_mean("reward", float(totals.mean()))
        self.trainer.log_mean("reward_std", float(totals.std()))
        self.trainer.log_mean("episode_steps", sum(len(group.places) for group in groups) / len(returns))
        for name, mean in zip(self.scorer.weights, weighted_mean(returns, None).tolist(), strict=True):
            self.trainer.log_mean(f"rewards/{name}/mean", mean)

    @property
    def decisions(self) -> int:
        return self._counts["decisions"]

    def _figures(self) -> Metrics:
        return self.progress.figures() | self._counts

    def _collector_state(self) -> dict[str, Any]:
        return self.progress.state()

    def _own_state(self) -> dict[str, Any]:
        return super()._own_state() | {"counts": dict(self._counts)}

    def restore(self, checkpoint: Path, state: Mapping[str, Any]) -> None:
        super().restore(checkpoint, state)
        self.progress.restore(state["learner"])
        self._counts = state["learner"]["counts"]
