"""GRPO with a group for each decision.

The textbook gives a group of whole answers one reward each. An episode here is up to 200 steps, and one
reward would say little about any of them. But the world forks cheaply, so every step is scored by itself:

1. Each live episode in the pool gives a decision: a state and its prompt.
2. `collect` samples a group of answers to it, plays each action on a fork, and makes the advantages.
3. The group's first answer, whatever its reward, advances the live episode.
4. TRL updates the adapter on the batch of groups.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import starmap
from pathlib import Path
from statistics import fmean
from typing import Any

from accelerate.utils import gather_object

from pyre_sim.world import Ending
from rollout.collect import Batch, Group, collect, make_stand_in
from rollout.policies.stand_in import Example
from rollout.prompts.history import Exchange
from rollout.scoring import GroupScorer, Scaling
from rollout.seeds import Stream, episode_seeds
from train.grpo.base import GroupLearner, warn
from train.pool import Pool
from train.runs.folder import RunFolder
from train.runs.learner import Metrics
from train.trl_bridge.grpo_trainer import SharedPromptTrainer

STAND_IN_EPISODES = 64


class GrpoLearner(GroupLearner):
    scorer: GroupScorer

    def _prepare(self) -> dict[str, Any]:
        config = self.task.config
        scaling, trusted = Scaling.of_trainer(self.options), bool(self.options.get("trust_remote_code"))
        self.scorer = GroupScorer(self.task.world, self.task.rewards, config.fork, scaling, trusted)
        self._all_actions = config.score_actions == "all" and not config.prompt.reasoning
        if config.score_actions == "all":
            self.task.world.require("labels", "'score_actions: all'")
            if config.prompt.reasoning:
                warn("only sampled actions are scored, since a written call would teach the model not to reason")
        return super()._prepare()

    def load(self, folder: RunFolder, cleanup: ExitStack) -> tuple[dict[str, Any], str]:
        name, teacher = self.scorer.fork.teacher, self.scorer.teacher
        if teacher:
            cleanup.callback(teacher.close)
            name = f"{name} (privileged)" if teacher.describe()["privileged"] else name
        facts, summary = super().load(folder, cleanup)
        self.stand_in = make_stand_in(self.policy, self.scorer)
        return facts | {"teacher": name or facts["teacher"]}, summary

    def _make_trainer(self, model: Any, **options: Any) -> Any:
        task = self.task
        self.pool = Pool(task.world, task.curriculum, self.groups_per_rank, self.args.seed, self.rank, self.ranks)
        return SharedPromptTrainer(model, lambda: self.next_batch(), list(self.scorer.weights), **options)

    def _collector(self) -> Callable[[], Batch]:
        episodes = self.pool.episodes
        sampling = episodes, episodes.running(), self.policy, self.scorer, self.args.num_generations, self.step
        return partial(collect, *sampling, stand_in=self.stand_in, all_actions=self._all_actions)

    def _advance(self, batch: Batch) -> Batch:
        if self.stand_in:
            self.trainer.add_metric("stand_in_agreement", self.stand_in.agreement)
        if batch.all_actions and not self.policy.writer.chooses:
            self.trainer.add_metric("written_call_share", fmean(group.answers[-1].written for group in batch.groups))
        named = zip(batch.groups, self.pool.difficulties, strict=True)
        batch = batch._replace(groups=[group._replace(difficulty=difficulty) for group, difficulty in named])
        self.pool.advance(batch.first_actions, batch.fork_steps)
        return batch

    def _scaled_together(self, groups: list[Group]) -> list[Group]:
        rewards, weights = zip(*gather_object([(group.rewards, group.weights) for group in groups]), strict=True)
        advantages = self.scorer.advantages(rewards, weights)
        own = advantages[self.rank * len(groups) :]
        return [group._replace(advantages=scaled) for group, scaled in zip(groups, own, strict=False)]

    @property
    def decisions(self) -> int:
        return round(super().decisions / self.args.num_generations / self.args.num_iterations)

    def _figures(self) -> Metrics:
        return self.pool.figures() | super()._figures() | self._stand_in_success()

    def _stand_in_success(self) -> Metrics:
        """The pool's own rate cannot show early progress: it rests on a few episodes, and the short ones end first."""
        every, difficulties = self.task.config.evaluation.stand_in_every, self.task.evaluated_difficulties
        if not (self.stand_in and every and (self.step == 1 or self.step % every == 0)):
            return {}
        self._wait_for_next_batch()
        difficulty = difficulties[len(difficulties) // 2]
        seeds = episode_seeds(Stream.VALIDATION, self.args.seed, range(STAND_IN_EPISODES))
        episodes = self.task.world.reset(seeds, difficulty)
        while len(rows := episodes.running()):
            episodes.step(rows, self.stand_in.act(episodes, rows).actions)
        return {f"stand_in_success/{difficulty}": fmean(episodes.endings == Ending.SUCCESS.value)}

    def _collector_state(self) -> dict[str, Any]:
        state = self.pool.state() | ({"stand_in": list(self.stand_in.examples)} if self.stand_in else {})
        if self.task.config.prompt.history:
            episodes, histories = self.pool.episodes, self.policy.writer.histories
            state["histories"] = [histories.before(episodes, row) for row in range(len(episodes))]
        return state

    def restore(self, checkpoint: Path, state: Mapping[str, Any]) -> None:
        super().restore(checkpoint, state)
        self.pool.restore(state["learner"])
        if self.stand_in:
            self.stand_in.remember(starmap(Example, state["learner"]["stand_in"]))
        for row, turns in enumerate(state["learner"].get("histories", ())):
            history = tuple(starmap(Exchange, turns))
            self.policy.writer.histories.record(self.pool.episodes, row, history, history)
