"""A run from start to finish, whichever algorithm learns: checks, checkpoints, resuming and publishing."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from pkgutil import resolve_name
from shlex import quote
from typing import Any

from accelerate.utils import gather_object

from pyre_sim.errors import Diverged, RunError, UsageError
from rollout.output import durable
from rollout.output.display import progress, say
from train.config.task import Task
from train.preflight.checks import check_run
from train.runs import checkpoints, hub
from train.runs.curves import draw_curves
from train.runs.folder import RunFolder
from train.runs.learner import Learner, Metrics
from train.runs.logger import RunLogger
from train.runs.ranks import raise_on_all_ranks
from train.runs.signals import Signals
from train.runs.tracking import Trackers

# By name, so that PPO starts without transformers, and a language model without stable-baselines3.
LEARNERS = {
    "grpo": "train.grpo.learner:GrpoLearner",
    "grpo on episodes": "train.grpo.episode_learner:EpisodeLearner",
    "sft": "train.sft.learner:SftLearner",
    "ppo": "train.ppo.learner:PpoLearner",
}


def make_learner(task: Task) -> Learner:
    return resolve_name(LEARNERS["grpo on episodes" if task.whole_episodes else task.config.algorithm])(task)


def run_training(task: Task, out: Path, *, resume: bool = False, overwrite: bool = False) -> Learner:
    """Trains into `out`. Nothing there is touched until every setting has been checked and the model built."""
    folder, learner = RunFolder(out), make_learner(task)
    config, main = task.config, learner.rank == 0
    with raise_on_all_ranks():
        resume = folder.check_start(config, resume, overwrite)
    if resume and main:
        _warn_of_changed_code(folder, task)
    checkpoint = checkpoints.latest_checkpoint(folder) if resume else None
    if len(set(gather_object([checkpoint and checkpoint.name]))) > 1:
        raise UsageError(f"the processes find different checkpoints in {out}: put it on a file system that all share")
    state = checkpoints.rank_states(checkpoint, learner.ranks)[learner.rank] if checkpoint else {}
    with raise_on_all_ranks():
        repo_id = hub.open_run_repo(learner.options) if main else None
    check_run(learner)
    with ExitStack() as cleanup:
        facts, summary = learner.load(folder, cleanup)
        if checkpoint:
            learner.restore(checkpoint, state)
        trackers = Trackers(cleanup)
        with raise_on_all_ranks():
            if main:
                folder.lock()
                cleanup.callback(folder.unlock)
                say(summary)
                last_logged = state.get("step", 0) - bool(state.get("unlogged_row"))
                folder.begin(config, facts | _own_facts(task, learner.ranks), resume, checkpoint, last_logged)
                trackers.open(learner, folder, last_logged)
        Training(learner, folder, trackers, state).run()
    if repo_id:
        hub.push_run(folder, repo_id, learner.options.get("hub_revision"))
    return learner


def _own_facts(task: Task, ranks: int) -> dict[str, Any]:
    return {"world_size": ranks, "world": task.world.name, "digests": task.digests}


def _warn_of_changed_code(folder: RunFolder, task: Task) -> None:
    """No error, since mending a reward is a reason to resume."""
    for name, digest in folder.record().get("digests", {}).items():
        if task.digests.get(name) != digest:
            say(f"warning: {name} is not the same code as when the run last trained")


class Training:
    """What happens around the updates. It runs on every rank, in step, and only the main one writes."""

    def __init__(self, learner: Learner, folder: RunFolder, trackers: Trackers, state: Mapping[str, Any]) -> None:
        self._learner = learner
        self._folder = folder
        self._main = learner.rank == 0
        self._signals = Signals()
        self._logger = RunLogger(learner, folder, trackers, self._check_stop)
        self._saved_step = self._attempted_step = state.get("step", 0)
        self._seconds = state.get("seconds", 0.0)
        self._unlogged_row: Metrics | None = state.get("unlogged_row")
        """If its validation is cut short, an update's row waits in the checkpoint for the resume."""

    def run(self) -> None:
        learner, folder = self._learner, self._folder
        bar = progress("Training", learner.total_steps, done=self._saved_step, shown=self._main, timed=learner.steady)
        with self._signals.deferred(), self._saving_on_failure():
            with bar as self._bar:
                learner.train(self._on_start, self._on_update)
            with checkpoints.staging(folder.trained(learner.task.config), self._main, learner.sharded) as staged:
                learner.write_policy(staged)
            with raise_on_all_ranks():
                if self._main:
                    draw_curves(folder.metrics(), folder.curves_file)
            self._logger.evaluate_end()
            with raise_on_all_ranks():
                if self._main:
                    folder.finish()

    def _on_start(self) -> None:
        self._bar.total = self._learner.total_steps
        self._logger.drop_later_samples()
        if self._learner.step == 0:
            self._logger.evaluate_start()
        self._log_waiting_row()
        self._bar.unpause()
        self._learner.watch.lap()

    def _on_update(self, row: Metrics) -> None:
        learner, parts = self._learner, self._learner.watch.lap()
        self._seconds += sum(parts.values())
        self._logger.log_samples()
        self._unlogged_row = row | {
            "time/training": self._seconds,
            "time/decisions_per_second": row["decisions"] / learner.step / sum(parts.values()),
            **{f"time/{part}": seconds for part, seconds in parts.items()},
        }
        self._log_waiting_row()
        periodic = learner.options.get("save_strategy") != "no"
        if learner.finished or (periodic and learner.step >= self._saved_step + learner.options["save_steps"]):
            self._save()
        with raise_on_all_ranks():
            self._check_stop()
        learner.watch.lap()

    def _log_waiting_row(self) -> None:
        if self._unlogged_row:
            self._logger.log_update(self._unlogged_row, self._bar)
            self._unlogged_row = None

    def _check_stop(self) -> None:
        if self._learner.can_pause:
            self._signals.check()

    def _save(self) -> None:
        """Checkpoints the latest update, if a resume from it would be exact."""
        learner, folder, step = self._learner, self._folder, self._learner.step
        # If the disk is full, a second try on the way out would only hide the first error.
        if step == self._attempted_step or (state := learner.state()) is None:
            return
        self._attempted_step = step
        states = gather_object([state | {"step": step, "seconds": self._seconds, "unlogged_row": self._unlogged_row}])
        with checkpoints.staging(checkpoints.checkpoint_of(folder, step), self._main, learner.sharded) as staged:
            learner.write_checkpoint(staged)
            checkpoints.write_rank_states(staged, states)
            if self._main:
                durable.flush(folder.metrics_file)
        self._saved_step = step
        if self._main:
            checkpoints.drop_old_checkpoints(folder, learner.options["save_total_limit"])

    @contextmanager
    def _saving_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Diverged as error:
            error.add_note("Nothing of it was saved. A resume would repeat it: start a run with a lower learning rate.")
            raise
        except (RunError, UsageError) as error:
            self._save()
            if self._saved_step:
                command = f"pyre-rl train --resume --out {quote(str(self._folder.path))}"
                how = "the same call, and resume=True" if self._learner.task.needs_python else command
                error.add_note(f"Update {self._saved_step} is saved. Go on with: {how}")
            raise
