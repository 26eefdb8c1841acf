"""GRPO with a group for each decision.

The textbook gives a group of whole answers one reward each. An episode here is up to 200 steps, and one
reward would say little about any of them. But the world forks cheaply, so every step is scored by itself:

1. Each live episode in the pool gives a decision: a state and its prompt.
2. `collect` samples a group of answers to it, plays each action on a fork, and makes the advantages.
3. The group's first answer, whatever its reward, advances the live episode.
4. TRL updates the adapter on the batch of groups.

With `curriculum.rounds` above 1, steps 1 to 3 repeat until enough groups are not flat (DAPO's dynamic sampling).
"""

import os
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from itertools import starmap
from pathlib import Path
from statistics import fmean
from typing import Any

from accelerate.utils import gather_object

from pyre_sim.world import Ending
from reward.text import NO_TRAINER
from rollout.collect import Batch, Group, collect, make_stand_in
from rollout.output.display import say
from rollout.policies.stand_in import Example
from rollout.scoring import GroupScorer, Scaling
from rollout.seeds import Stream, episode_seeds
from train.pool import Pool
from train.runs.folder import RunFolder
from train.runs.learner import Metrics
from train.runs.ranks import raise_on_all_ranks
from train.runs.teachers import inherited_teacher
from train.trl_bridge.grpo_trainer import SharedPromptTrainer
from train.trl_bridge.learner import TrlLearner
from train.trl_bridge.samplers import choose_sampler

STAND_IN_EPISODES = 64
LARGE_ENTROPY_BONUS = 0.1


def _warn(message: str) -> None:
    if os.environ.get("RANK", "0") == "0":
        say(f"warning: {message}")


class GrpoLearner(TrlLearner):
    def _prepare(self) -> dict[str, Any]:
        config = self.task.config
        free = config.prompt.answers == "free"
        self.scorer = GroupScorer(self.task.world, self.task.rewards, config.fork, Scaling.of_trainer(self.options))
        self._all_actions = config.score_actions == "all" and not config.prompt.reasoning
        if config.score_actions == "all":
            self.task.world.require("labels", "'score_actions: all'")
            if config.prompt.reasoning:
                _warn("only sampled actions are scored, since a written call would teach the model not to reason")
        if free and self.options["entropy_coef"] > LARGE_ENTROPY_BONUS:
            _warn("so large a trainer.entropy_coef pays a free answer for unreadable text: see the config free-cpu")
        self.sampler_choice = choose_sampler(self.options)
        return {
            "reward_weights": list(self.scorer.weights.values()),
            "max_completion_length": config.prompt.max_tokens if free else 1,
            "use_vllm": self.sampler_choice.kind == "colocate",
        }

    def load(self, folder: RunFolder, cleanup: ExitStack) -> tuple[dict[str, Any], str]:
        name, teacher = self.scorer.fork.teacher, self.scorer.teacher
        if teacher:
            cleanup.callback(teacher.close)
            name = f"{name} (privileged)" if teacher.describe()["privileged"] else name
        facts, summary = super().load(folder, cleanup)
        self.stand_in = make_stand_in(self.policy, self.scorer)
        return facts | {"teacher": name or inherited_teacher(self.task.config)}, summary

    def _make_trainer(self, model: Any, **options: Any) -> Any:
        size = self.args.generation_batch_size // self.args.num_generations // self.ranks
        self.pool = Pool(self.task.world, self.task.curriculum, size, self.args.seed, self.rank, self.ranks)
        return SharedPromptTrainer(model, lambda: self.next_batch(), list(self.scorer.weights), **options)

    def next_batch(self) -> Batch:
        episodes, groups = self.pool.episodes, []
        self.scorer.trainer_arguments = {
            **NO_TRAINER,
            "trainer_state": self.trainer.state,
            "log_metric": self.trainer.add_metric,
        }
        if (share := self.task.config.final_entropy_share) < 1 and not self.args.use_adaptive_entropy:
            self.trainer.entropy_coef = self.args.entropy_coef * (1 - (1 - share) * self.step / self.total_steps)
        rounds = self.task.config.curriculum.rounds
        # Over several rounds, only some of the prompts are trained on.
        for_update = self.sampler.for_update() if rounds == 1 else nullcontext()
        with self.sampler.current(), for_update, self.watch.timing("simulator"):
            for _ in range(rounds):
                with raise_on_all_ranks():
                    batch = self._collect()
                for group, difficulty in zip(batch.groups, self.pool.difficulties, strict=True):
                    groups.append(group._replace(difficulty=difficulty))
                self.pool.advance(batch.first_actions, batch.fork_steps)
                if all(gather_object([sum(not group.flat for group in groups) >= len(episodes)])):
                    break
        self.trainer.add_metric("flat_group_share", fmean(group.flat for group in groups))
        answers = [answer for group in groups for answer in group.answers]
        self.trainer.add_metric("unreadable_share", fmean(not a.readable for a in answers if not a.written))
        if batch.all_actions and not self.policy.writer.chooses:
            self.trainer.add_metric("written_call_share", fmean(group.answers[-1].written for group in groups))
        # Flat groups only fill what room is left.
        kept = sorted(sorted(range(len(groups)), key=lambda index: groups[index].flat)[: len(episodes)])
        self.batch = batch._replace(groups=self._scaled_together([groups[index] for index in kept]))
        return self.batch

    def _collect(self) -> Batch:
        episodes = self.pool.episodes
        batch = collect(
            episodes,
            episodes.running(),
            self.policy,
            self.scorer,
            self.args.num_generations,
            self.step,
            stand_in=self.stand_in,
            all_actions=self._all_actions,
        )
        if self.stand_in:
            self.trainer.add_metric("stand_in_agreement", self.stand_in.agreement)
        return batch

    def _scaled_together(self, groups: list[Group]) -> list[Group]:
        """Advantages that are scaled by the batch's spread take it over all ranks' groups."""
        rewards, weights = zip(*gather_object([(group.rewards, group.weights) for group in groups]), strict=True)
        advantages = self.scorer.advantages(rewards, weights)
        own = advantages[self.rank * len(groups) :]
        return [group._replace(advantages=scaled) for group, scaled in zip(groups, own, strict=False)]

    def _figures(self) -> Metrics:
        decisions = super()._figures()["decisions"] / self.args.num_generations / self.args.num_iterations
        return self.pool.figures() | {"decisions": round(decisions)} | self._stand_in_success()

    def _stand_in_success(self) -> Metrics:
        """The pool's own rate cannot show early progress: it rests on a few episodes, and the short ones end first."""
        every, difficulties = self.task.config.evaluation.stand_in_every, self.task.evaluated_difficulties
        if not (self.stand_in and every and (self.step == 1 or self.step % every == 0)):
            return {}
        difficulty = difficulties[len(difficulties) // 2]
        seeds = episode_seeds(Stream.VALIDATION, self.args.seed, range(STAND_IN_EPISODES))
        episodes = self.task.world.reset(seeds, difficulty)
        while len(rows := episodes.running()):
            episodes.step(rows, self.stand_in.act(episodes, rows).actions)
        return {f"stand_in_success/{difficulty}": fmean(episodes.endings == Ending.SUCCESS.value)}

    @property
    def can_pause(self) -> bool:
        return self.trainer.between_generations

    def _own_state(self) -> dict[str, Any]:
        return self.pool.state() | ({"stand_in": list(self.stand_in.examples)} if self.stand_in else {})

    def restore(self, checkpoint: Path, state: Mapping[str, Any]) -> None:
        super().restore(checkpoint, state)
        self.pool.restore(state["learner"])
        if self.stand_in:
            self.stand_in.remember(starmap(Example, state["learner"]["stand_in"]))
