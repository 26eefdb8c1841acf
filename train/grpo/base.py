"""What GRPO does whatever a group is: choosing the sampler, and turning collected groups into an update's batch.

With `curriculum.rounds` above 1, collecting repeats until enough groups are not flat (DAPO's dynamic sampling).
With `overlap`, the next batch is collected during the update.
"""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from copy import copy
from statistics import fmean
from typing import Any

from accelerate.utils import gather_object

from pyre_sim.errors import UsageError
from reward.text import NO_TRAINER
from rollout.collect import Batch, Group
from rollout.output.display import say
from rollout.policies.base import Policy
from rollout.scoring import AnswerScorer
from train.grpo.overlap import NextBatch
from train.runs.folder import RunFolder
from train.runs.ranks import raise_on_all_ranks
from train.runs.teachers import inherited_teacher
from train.trl_bridge.invariants import GrpoChecks
from train.trl_bridge.learner import TrlLearner
from train.trl_bridge.option_table import NO_OP_STARTS
from train.trl_bridge.samplers import choose_sampler

LARGE_ENTROPY_BONUS = 0.1


def warn(message: str) -> None:
    if os.environ.get("RANK", "0") == "0":
        say(f"warning: {message}")


class GroupLearner(TrlLearner):
    scorer: AnswerScorer

    @abstractmethod
    def _collector(self) -> Callable[[], Batch]:
        """What collects a batch from the sampler's present weights. A thread may run it, so it calls no other rank."""

    @abstractmethod
    def _advance(self, batch: Batch) -> Batch:
        """Takes note of a collected batch, on all ranks together."""

    @abstractmethod
    def _scaled_together(self, groups: list[Group]) -> list[Group]:
        """Advantages that are scaled by the batch's spread take it over all ranks' groups."""

    @abstractmethod
    def _collector_state(self) -> dict[str, Any]:
        """All that the next collection starts from."""

    def _prepare(self) -> dict[str, Any]:
        config = self.task.config
        free = config.prompt.answers == "free"
        if free and self.options["entropy_coef"] > LARGE_ENTROPY_BONUS:
            warn("so large a trainer.entropy_coef pays a free answer for unreadable text: see the config free-cpu")
        self.sampler_choice = choose_sampler(self.options, self._lora, config.model, start=self.start)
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
        facts, summary = super().load(folder, cleanup)
        self._reward_metrics: list[tuple[str, float]] = []
        self._ahead = cleanup.enter_context(NextBatch(self.args.device))
        return facts | {"teacher": inherited_teacher(self.task.config)}, summary

    @property
    def groups_per_rank(self) -> int:
        return self.args.generation_batch_size // self.args.num_generations // self.ranks

    def next_batch(self) -> Batch:
        if (share := self.task.config.final_entropy_share) < 1 and not self.args.use_adaptive_entropy:
            self.trainer.entropy_coef = self.args.entropy_coef * (1 - (1 - share) * self.step / self.total_steps)
        batch = self._overlapped() if self.task.config.overlap else self._in_rounds()
        groups = batch.groups
        # There are none if all of this rank's environments have failed.
        if groups:
            drawn = (answer for group in groups for answer in group.answers if not answer.written)
            self.trainer.add_metric("flat_group_share", fmean(group.flat for group in groups))
            self.trainer.add_metric("unreadable_share", fmean(not answer.readable for answer in drawn))
        # Flat groups only fill what room is left.
        kept = sorted(sorted(range(len(groups)), key=lambda index: groups[index].flat)[: self.groups_per_rank])
        self.batch = batch._replace(groups=self._scaled_together([groups[index] for index in kept]))
        return self.batch

    def _in_rounds(self) -> Batch:
        """With every round's groups."""
        rounds, groups = self.task.config.curriculum.rounds, []
        # Over several rounds, only some of the prompts are trained on.
        for_update = self.sampler.for_update() if rounds == 1 else nullcontext()
        with self.sampler.current(), for_update, self.watch.timing("simulator"):
            for _ in range(rounds):
                batch = self._received(self._next_collection())
                groups += batch.groups
                if all(gather_object([sum(not group.flat for group in groups) >= self.groups_per_rank])):
                    break
        return batch._replace(groups=groups)

    def _overlapped(self) -> Batch:
        """The batch that was collected during the last update. The one after it is begun."""
        self._wait_for_next_batch()
        with self.sampler.current(), self.watch.timing("simulator"):
            batch = self._received(self._ahead.take if self._ahead.started else self._next_collection())
            passes = self.args.steps_per_generation * self.args.num_iterations
            if self.step + passes // self.args.gradient_accumulation_steps < self.total_steps:
                self._state_before_ahead = self._collector_state()
                self._ahead.start(self._next_collection())
        self.trainer.add_metric("staleness", self.step - batch.policy_version)
        return batch

    def _next_collection(self) -> Callable[[], Batch]:
        # The rewards may run on a thread, so they get nothing that the trainer is changing.
        self.scorer.trainer_arguments = {
            **NO_TRAINER,
            "trainer_state": copy(self.trainer.state),
            "log_metric": lambda name, value: self._reward_metrics.append((name, float(value))),
        }
        return self._collector()

    def _received(self, get_batch: Callable[[], Batch]) -> Batch:
        """If every rank's environments have failed, it collects again, until the world gives up."""
        while True:
            with raise_on_all_ranks():
                batch = get_batch()
            for name, value in self._reward_metrics:
                self.trainer.add_metric(name, value)
            self._reward_metrics.clear()
            batch = self._advance(batch)
            if any(gather_object([bool(batch.groups)])):
                return batch
            get_batch = self._next_collection()

    def _first_checks(self) -> GrpoChecks:
        config = self.task.config
        # With no KL penalty there is no reference, and `kl` is measured from the base model.
        starts_as_base = not config.adapter and self._lora.init_lora_weights in NO_OP_STARTS
        self.trainer.checks = GrpoChecks(
            self.trainer, self.sampler, config.guard.sampler_gap, bool(self.args.beta) or starts_as_base
        )
        return self.trainer.checks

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

    @property
    def can_pause(self) -> bool:
        return self.trainer.between_generations

    def _own_state(self) -> dict[str, Any]:
        # A batch that was collected ahead is not saved, so a resume must start from before it.
        return self._state_before_ahead if self._ahead.started else self._collector_state()
