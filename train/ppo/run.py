"""A PPO run from start to finish."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from pyre_sim.errors import UsageError
from rollout.output import durable
from rollout.output.display import progress, say
from rollout.policies.network import NetworkPolicy
from rollout.policies.saved_network import write_network
from train import lifecycle
from train.config.schema import Config
from train.config.task import Task, make_task
from train.ppo.learner import PpoLearner
from train.ppo.options import Options, ppo_options
from train.runs import hub
from train.runs.checkpoints import (
    checkpoint_of,
    drop_old_checkpoints,
    latest_checkpoint,
    rank_states,
    write_rank_states,
)
from train.runs.curves import draw_curves
from train.runs.folder import RunFolder
from train.runs.guards import Signals
from train.runs.held_out import HeldOut
from train.runs.logger import RunLogger
from train.runs.tracking import Tracker, split_reporters


def run_ppo(
    config: Config, out: Path, *, resume: bool = False, overwrite: bool = False, server: str | None = None
) -> None:
    """Trains into `out`. Nothing there is touched until every setting has been checked and the network built."""
    folder, options = RunFolder(out), ppo_options(config)
    resume = lifecycle.resumes(folder, config, resume, overwrite)
    uses_wandb, others = split_reporters(options.report_to)
    if others:
        raise UsageError(f"trainer.report_to asks for {', '.join(others)}, but PPO reports to wandb only")
    lifecycle.check_push(options.model_dump())
    task = make_task(config, server)
    encoding = task.world.encoding(config.ppo.encoding)
    if config.ppo.shaping and not encoding.notes:
        raise UsageError(f"ppo.shaping is on, but the encoding {encoding.name!r} has no shaping")
    # An encoding may refuse a building.
    trial = task.world.reset([0] * len(task.world.difficulties), task.world.difficulties)
    trial.encode(encoding.name, trial.running())
    repo_id = options.push_to_hub and hub.open_repo(options.hub_model_id or "", "model", options.hub_private_repo)

    learner, seconds = PpoLearner(task, encoding, options), 0.0
    if checkpoint := latest_checkpoint(folder) if resume else None:
        [state] = rank_states(checkpoint, 1)
        learner.restore(checkpoint, state)
        seconds = state["seconds"]
    facts: dict[str, Any] = {
        "device": learner.model.device.type,
        "precision": "float32",
        "world_size": 1,
        "encoding": encoding.name,
        "privileged": encoding.privileged,
        "weights": sum(part.numel() for part in learner.model.policy.parameters()),
        "versions": {name: version(name) for name in ("sb3-contrib", "stable-baselines3", "gymnasium")},
    }
    with ExitStack() as stack:
        folder.lock()
        stack.callback(folder.unlock)
        say(
            f"Training {facts['weights']:,} weights by PPO into {folder.path}: {facts['device']}, "
            f"the {encoding.name} encoding{' (privileged)' * encoding.privileged}."
        )
        lifecycle.begin(folder, config, facts, resume, checkpoint, learner.step)
        tracker = stack.enter_context(Tracker(config, task.world, out, folder.record()["id"])) if uses_wandb else None
        _Training(task, options, learner, folder, tracker, seconds).run()
    if repo_id:
        lifecycle.push_run(folder, repo_id, options.hub_revision)


class _Training:
    def __init__(
        self,
        task: Task,
        options: Options,
        learner: PpoLearner,
        folder: RunFolder,
        tracker: Tracker | None,
        seconds: float,
    ) -> None:
        self._task, self._options, self._learner, self._folder, self._tracker = task, options, learner, folder, tracker
        self._seconds, self._saved_step, self._signals = seconds, learner.step, Signals()
        self._whole = True
        """Whether the latest update has its row, so that a checkpoint made now would resume exactly."""
        self._held_out = HeldOut(task.world, task.evaluated_difficulties, 0, 1, self._check_stop)

    def run(self) -> None:
        learner, folder = self._learner, self._folder
        steady = not self._task.config.ppo.max_episodes
        with self._signals.deferred(), lifecycle.saving_on_failure(folder, self._save):
            with progress("Training", self._options.max_steps, done=learner.step, timed=steady) as bar:
                journal = RunLogger(self._task, folder, self._held_out, bar, self._tracker)
                if learner.step == 0:
                    journal.start()
                    journal.evaluate("untrained", self._policy())
                bar.unpause()
                while learner.progress < 1:
                    self._update(journal)
            self._save()
            self._save_policy(folder.policy, {})
            draw_curves(folder.metrics(), folder.curves_file)
            journal.evaluate("trained", self._policy())
            folder.finish()

    def _update(self, journal: RunLogger) -> None:
        learner, self._whole = self._learner, False
        learner.env.watch.lap()
        row, parts = learner.update(), learner.env.watch.lap()
        self._seconds += sum(parts.values())
        row |= {
            "time/training": self._seconds,
            "time/decisions_per_second": row["decisions"] / learner.step / sum(parts.values()),
            **{f"time/{part}": seconds for part, seconds in parts.items()},
        }
        step, last = learner.step, learner.progress >= 1
        if journal.validation_due(step, last):
            best = self._folder.best_policy
            row |= journal.keep_best(step, journal.validate(self._policy()), best, partial(self._save_policy, best))
        if self._tracker and journal.examples_due(step, last):
            self._tracker.log_examples(step, [], np.empty((0, 0)), self._held_out.film(self._policy()))
        journal.log(row)
        self._whole = True
        if self._options.save_strategy != "no" and step >= self._saved_step + self._options.save_steps:
            self._save()
        self._check_stop()

    def _check_stop(self) -> None:
        if self._whole:
            self._signals.check()

    def _policy(self) -> NetworkPolicy:
        return NetworkPolicy(self._task.world, self._learner.network())

    def _save_policy(self, target: Path, notes: Mapping[str, str]) -> None:
        with durable.replacing(target) as staged:
            staged.mkdir()
            write_network(self._learner.network(), staged)
            for name, text in notes.items():
                (staged / name).write_text(text, encoding="utf-8")

    def _save(self) -> int:
        """Checkpoints the latest update if it is whole and unsaved; returns the update that a resume starts from."""
        if self._whole and self._learner.step > self._saved_step:
            # If the disk is full, a second try on the way out would only hide the first error.
            self._whole = False
            with durable.replacing(checkpoint_of(self._folder, self._learner.step)) as staged:
                staged.mkdir(parents=True)
                write_rank_states(staged, [self._learner.save(staged) | {"seconds": self._seconds}])
                durable.flush(self._folder.metrics_file)
            self._whole, self._saved_step = True, self._learner.step
            drop_old_checkpoints(self._folder, self._options.save_total_limit)
        return self._saved_step
