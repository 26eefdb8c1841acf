"""What happens around each update: metrics, guards, validation and checkpoints."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from transformers import TrainerCallback, set_seed

from rollout.output.display import say
from rollout.seeds import hashed
from train.plan import Plan
from train.runs.folder import RunFolder
from train.runs.guards import Guards, Signals
from train.runs.held_out import HeldOut
from train.runs.learner import Learner
from train.runs.logger import RunLogger
from train.runs.ranks import raise_on_all_ranks
from train.runs.tracking import Tracker
from train.trl_bridge.saving import save_adapter, save_checkpoint

TIMED_PARTS = ("simulator", "sampler", "update")


class NothingLeft(Exception):
    """Leaves the trainer's loop, which would give a finished run one more update."""


class Supervisor(TrainerCallback):
    """Runs on every rank, in step. Only the main one writes."""

    def __init__(
        self, plan: Plan, learner: Learner, folder: RunFolder, signals: Signals, bar: Any, tracker: Tracker | None
    ) -> None:
        self._plan, self._learner, self._folder, self._signals, self._bar = plan, learner, folder, signals, bar
        self._trainer, args = learner.trainer, learner.trainer.args
        self._main = args.process_index == 0
        self._held_out = HeldOut(
            plan.world, plan.evaluated_difficulties, args.process_index, args.world_size, self._check_stop
        )
        self._guards = Guards(plan.config.guard, say if self._main else lambda warning: None)
        self._tracker, self._journal = tracker, RunLogger(plan, folder, self._held_out, bar, tracker, self._main)
        self._seconds = 0.0
        self._saved_step = 0
        self._whole_state: dict[str, Any] = {}
        """This rank's state as of the latest update that a run could resume from."""

    def _check_stop(self) -> None:
        if self._learner.can_pause:
            self._signals.check()

    def restore(self, state: Mapping[str, Any]) -> None:
        self._learner.restore(state["learner"])
        self._guards.restore(state["guards"])
        self._saved_step, self._seconds, self._whole_state = state["step"], state["seconds"], dict(state)

    def save(self) -> int:
        """Checkpoints the latest update if it is whole and unsaved; returns the update that a resume starts from."""
        step = self._trainer.state.global_step
        if self._whole_state.get("step") == step > self._saved_step:
            save_checkpoint(self._trainer, self._folder, self._whole_state, self._plan.options["save_total_limit"])
            self._saved_step = step
        return self._saved_step

    def evaluate(self, name: str) -> None:
        """Adds the policy as it now stands to `eval.json`, under `name`."""
        if not self._plan.config.evaluation.episodes:
            return
        with self._learner.sampler.current():
            self._journal.evaluate(name, self._learner.policy.at_temperature(1.0))

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.total = state.max_steps
        if state.global_step == 0:
            self._journal.start()
            self.evaluate("starting adapter" if self._plan.config.adapter else "untrained")
        if row := self._whole_state.get("unlogged_row"):
            self._finish(row)
        if state.global_step >= state.max_steps:
            raise NothingLeft
        self._bar.unpause()
        self._learner.sampler.watch.lap()

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # Every rank's random state then follows from the step, and a resume needs no file from each.
        set_seed(hashed(args.seed, args.process_index, state.global_step) % 2**32)

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        state.log_history.clear()
        if "loss" not in logs:
            return
        step, last = state.global_step, state.global_step >= state.max_steps
        row = self._row(step, logs)
        if self._trainer.accelerator.optimizer_step_was_skipped:
            # In fp16 the gradient overflows now and then by design, and the weights are left alone.
            row["grad_norm"] = None
        self._guards.check(row)
        if last or self._learner.can_pause:
            self._whole_state = {
                "step": step,
                "seconds": self._seconds,
                "learner": self._learner.state(),
                "guards": self._guards.state(),
                "unlogged_row": row,
            }
        self._finish(row)
        periodic = self._plan.options.get("save_strategy") != "no"
        if last or (periodic and step >= self._saved_step + self._plan.options["save_steps"]):
            self.save()
        with raise_on_all_ranks():
            self._check_stop()
        self._learner.sampler.watch.lap()

    def _row(self, step: int, logs: Mapping[str, Any]) -> dict[str, Any]:
        decisions, seconds = self._learner.decisions_per_update, self._learner.sampler.watch.lap()
        self._seconds += sum(seconds.values())
        return {
            "step": step,
            # TRL's own counts of time and passes describe the placeholders.
            **{key: value for key, value in logs.items() if key not in ("epoch", "step_time")},
            **self._learner.figures(),
            "decisions": round(step * decisions),
            "time/training": self._seconds,
            "time/decisions_per_second": decisions / sum(seconds.values()),
            **{f"time/{part}": seconds.get(part, 0.0) for part in TIMED_PARTS},
        }

    def _finish(self, row: dict[str, Any]) -> None:
        """Validates if that is due, and logs the row. Cut short, the row waits in the checkpoint for the resume."""
        step, last = row["step"], row["step"] >= self._trainer.state.max_steps
        if self._journal.validation_due(step, last):
            row = row | self._validate(step)
        if self._plan.uses_wandb and self._journal.examples_due(step, last):
            self._show_examples(step)
        self._journal.log(row)
        self._whole_state["unlogged_row"] = None

    def _validate(self, step: int) -> dict[str, float]:
        with self._learner.sampler.current():
            results = self._journal.validate(self._learner.policy.at_temperature(1.0))
        best = self._folder.best_adapter
        save = partial(save_adapter, self._trainer, best, self._plan.config.prompt)
        return self._journal.keep_best(step, results, best, save)

    def _show_examples(self, step: int) -> None:
        with self._learner.sampler.current(), raise_on_all_ranks():
            if self._tracker:
                frames = self._held_out.film(self._learner.policy)
                self._tracker.log_examples(step, self._learner.groups, self._learner.rewards, frames)
