"""GRPO with a group for each decision.

The textbook gives a group of whole answers one reward each. An episode here is up to 200 steps, and one
reward would say little about any of them. But the world forks cheaply, so every step is scored by itself:

1. Each live episode in the pool gives a decision: a state and its prompt.
2. `collect` samples a group of answers to it, plays each action on a fork, and makes the advantages.
3. The group's first answer, whatever its reward, advances the live episode.
4. TRL updates the adapter on the batch of groups.

With `curriculum.rounds` above 1, steps 1 to 3 repeat until enough groups are not flat (DAPO's dynamic sampling).
With `overlap`, step 2 of the next batch runs during step 4.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from copy import copy
from functools import partial
from itertools import starmap
from pathlib import Path
from statistics import fmean
from typing import Any

from accelerate.utils import gather_object

from pyre_sim.errors import UsageError
from pyre_sim.world import Ending
from reward.text import NO_TRAINER
from rollout.collect import Batch, Group, collect, make_stand_in
from rollout.output.display import say
from rollout.policies.base import Policy
from rollout.policies.stand_in import Example
from rollout.scoring import GroupScorer, Scaling
from rollout.seeds import Stream, episode_seeds
from train.grpo.overlap import NextBatch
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
        self.sampler_choice = choose_sampler(self.options, self._lora, config.model)
        if config.overlap:
            self._check_overlap()
        return {
            # TRL's default weighs an answer by the product of its tokens' ratios, which falls toward 0 with its length.
            "vllm_importance_sampling_mode": self.options.get("vllm_importance_sampling_mode", "token_truncate"),
            "reward_weights": list(self.scorer.weights.values()),
            "max_completion_length": config.prompt.max_tokens if free else 1,
            "use_vllm": self.sampler_choice.kind == "colocate",
        }

    def _check_overlap(self) -> None:
        if self.sampler_choice.kind != "server":
            raise UsageError("'overlap' needs a sampler with devices of its own: set trainer.vllm_mode to server")
        if self.task.config.curriculum.rounds > 1:
            raise UsageError("'overlap' collects one round for each batch: leave curriculum.rounds out")
        if self.options.get("vllm_importance_sampling_correction") is False:
            raise UsageError(
                "'overlap' trains on older weights' rows: leave trainer.vllm_importance_sampling_correction on"
            )

    def load(self, folder: RunFolder, cleanup: ExitStack) -> tuple[dict[str, Any], str]:
        name, teacher = self.scorer.fork.teacher, self.scorer.teacher
        if teacher:
            cleanup.callback(teacher.close)
            name = f"{name} (privileged)" if teacher.describe()["privileged"] else name
        facts, summary = super().load(folder, cleanup)
        self.stand_in = make_stand_in(self.policy, self.scorer)
        self._reward_metrics: list[tuple[str, float]] = []
        self._ahead = cleanup.enter_context(NextBatch(self.args.device))
        return facts | {"teacher": name or inherited_teacher(self.task.config)}, summary

    def _make_trainer(self, model: Any, **options: Any) -> Any:
        size = self.args.generation_batch_size // self.args.num_generations // self.ranks
        self.pool = Pool(self.task.world, self.task.curriculum, size, self.args.seed, self.rank, self.ranks)
        return SharedPromptTrainer(model, lambda: self.next_batch(), list(self.scorer.weights), **options)

    def next_batch(self) -> Batch:
        if (share := self.task.config.final_entropy_share) < 1 and not self.args.use_adaptive_entropy:
            self.trainer.entropy_coef = self.args.entropy_coef * (1 - (1 - share) * self.step / self.total_steps)
        batch = self._overlapped() if self.task.config.overlap else self._in_rounds()
        groups, size = batch.groups, len(self.pool.episodes)
        self.trainer.add_metric("flat_group_share", fmean(group.flat for group in groups))
        answers = [answer for group in groups for answer in group.answers]
        self.trainer.add_metric("unreadable_share", fmean(not a.readable for a in answers if not a.written))
        if batch.all_actions and not self.policy.writer.chooses:
            self.trainer.add_metric("written_call_share", fmean(group.answers[-1].written for group in groups))
        # Flat groups only fill what room is left.
        kept = sorted(sorted(range(len(groups)), key=lambda index: groups[index].flat)[:size])
        self.batch = batch._replace(groups=self._scaled_together([groups[index] for index in kept]))
        return self.batch

    def _in_rounds(self) -> Batch:
        """With every round's groups."""
        rounds, groups = self.task.config.curriculum.rounds, []
        # Over several rounds, only some of the prompts are trained on.
        for_update = self.sampler.for_update() if rounds == 1 else nullcontext()
        with self.sampler.current(), for_update, self.watch.timing("simulator"):
            for _ in range(rounds):
                batch = self._played(self._collector())
                groups += batch.groups
                if all(gather_object([sum(not group.flat for group in groups) >= len(self.pool.episodes)])):
                    break
        return batch._replace(groups=groups)

    def _overlapped(self) -> Batch:
        """The batch that was collected during the last update. The one after it is begun."""
        self._wait_for_next_batch()
        with self.sampler.current(), self.watch.timing("simulator"):
            batch = self._played(self._ahead.take if self._ahead.started else self._collector())
            passes = self.args.steps_per_generation * self.args.num_iterations
            if self.step + passes // self.args.gradient_accumulation_steps < self.total_steps:
                self._state_before_ahead = self._own_state()
                self._ahead.start(self._collector())
        self.trainer.add_metric("staleness", self.step - batch.policy_version)
        return batch

    def _collector(self) -> Callable[[], Batch]:
        """Collects a batch from the sampler's present weights. It leaves the trainer alone, so a thread may run it."""
        episodes = self.pool.episodes
        self.scorer.trainer_arguments = {
            **NO_TRAINER,
            "trainer_state": copy(self.trainer.state),
            "log_metric": lambda name, value: self._reward_metrics.append((name, float(value))),
        }
        sampling = episodes, episodes.running(), self.policy, self.scorer, self.args.num_generations, self.step
        return partial(collect, *sampling, stand_in=self.stand_in, all_actions=self._all_actions)

    def _played(self, get_batch: Callable[[], Batch]) -> Batch:
        """The live episodes go on with each group's first answer."""
        with raise_on_all_ranks():
            batch = get_batch()
        for name, value in self._reward_metrics:
            self.trainer.add_metric(name, value)
        self._reward_metrics.clear()
        if self.stand_in:
            self.trainer.add_metric("stand_in_agreement", self.stand_in.agreement)
        named = zip(batch.groups, self.pool.difficulties, strict=True)
        batch = batch._replace(groups=[group._replace(difficulty=difficulty) for group, difficulty in named])
        self.pool.advance(batch.first_actions, batch.fork_steps)
        return batch

    def _scaled_together(self, groups: list[Group]) -> list[Group]:
        """Advantages that are scaled by the batch's spread take it over all ranks' groups."""
        rewards, weights = zip(*gather_object([(group.rewards, group.weights) for group in groups]), strict=True)
        advantages = self.scorer.advantages(rewards, weights)
        own = advantages[self.rank * len(groups) :]
        return [group._replace(advantages=scaled) for group, scaled in zip(groups, own, strict=False)]

    def _gap_cause(self) -> str:
        stale = " With 'overlap' its weights are older too, so a lower learning rate narrows the gap."
        return super()._gap_cause() + (stale if self.task.config.overlap else "")

    def _finish_update(self) -> None:
        # In the middle of a batch's updates, the thread goes on unless something needs the sampler.
        if self.can_pause:
            self._wait_for_next_batch()

    def _wait_for_next_batch(self) -> None:
        with self.watch.timing("sampler"):
            self._ahead.wait()

    @contextmanager
    def playing(self) -> Iterator[Policy]:
        self._wait_for_next_batch()
        with super().playing() as policy:
            yield policy

    def _figures(self) -> Metrics:
        decisions = super()._figures()["decisions"] / self.args.num_generations / self.args.num_iterations
        return self.pool.figures() | {"decisions": round(decisions)} | self._stand_in_success()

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

    @property
    def can_pause(self) -> bool:
        return self.trainer.between_generations

    def _own_state(self) -> dict[str, Any]:
        if self._ahead.started:
            # That batch is not saved. A resume collects it again, and the stand-in must not have learnt from it.
            return self._state_before_ahead
        return self.pool.state() | ({"stand_in": list(self.stand_in.examples)} if self.stand_in else {})

    def restore(self, checkpoint: Path, state: Mapping[str, Any]) -> None:
        super().restore(checkpoint, state)
        self.pool.restore(state["learner"])
        if self.stand_in:
            self.stand_in.remember(starmap(Example, state["learner"]["stand_in"]))
