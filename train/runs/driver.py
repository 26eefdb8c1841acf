"""A run from start to finish, whichever algorithm learns: checks, checkpoints, resuming and publishing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from shlex import quote
from typing import Any

import torch
from accelerate.utils import gather_object

from pyre_sim.errors import Diverged, RunError, UsageError
from rollout.output import durable
from rollout.output.display import progress, say
from rollout.output.integrity import digests_of
from train.config.task import Task
from train.preflight.checks import check_run
from train.runs import checkpoints, hub
from train.runs.curves import draw_curves
from train.runs.finished import FinishedRun
from train.runs.folder import RunFolder
from train.runs.learner import Learner, Metrics
from train.runs.logger import RunLogger
from train.runs.logs import readable_rows
from train.runs.ranks import raise_on_all_ranks
from train.runs.samples import drop_samples_after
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
    """Trains into `out`. A run that is there stays as it is until the one that overwrites it has finished."""
    home, learner = RunFolder(out), make_learner(task)
    main = learner.rank == 0
    with ExitStack() as cleanup:
        with raise_on_all_ranks():
            if main:
                home.lock()
                cleanup.callback(home.unlock)
                home.complete_swap()
        with raise_on_all_ranks():
            resume = home.check_start(task.config, resume, overwrite)
            folder = home.to_resume(task.config) if resume else home
        if any(gather_object([overwrite and home.record_file.exists()])):
            folder = home.replacement
        with raise_on_all_ranks():
            repo_id = hub.open_run_repo(learner.options) if main else None
        replaces = main and folder is not home
        with _training_replacement(home) if replaces else nullcontext():
            _train(learner, folder, resume)
        # No rank returns, and reads the run, before it is in its place.
        with raise_on_all_ranks():
            if replaces:
                home.take_replacement()
        if repo_id:
            hub.push_run(home, repo_id, learner.options.get("hub_revision"))
    return learner


@contextmanager
def _training_replacement(home: RunFolder) -> Iterator[None]:
    say(f"The run in {home.path} stays until its replacement, in {home.replacement.path}, has finished.")
    try:
        yield
    except Exception as error:
        error.add_note(f"The earlier run in {home.path} is as it was.")
        if isinstance(error, Diverged) and home.replacement.holds_a_run():
            home.replacement.note(diverged=True)
        raise


def _train(learner: Learner, folder: RunFolder, resume: bool) -> None:
    """Nothing in the folder is touched until every setting has been checked and the model built."""
    task, main = learner.task, learner.rank == 0
    with raise_on_all_ranks():
        checkpoint, damaged = checkpoints.latest_whole(folder, learner.resumes_from) if resume else (None, {})
    if len(set(gather_object([checkpoint and checkpoint.name]))) > 1:
        raise UsageError(
            f"the processes find different checkpoints in {folder.home}: put it on a file system that all share"
        )
    state = checkpoints.rank_states(checkpoint, learner.ranks)[learner.rank] if checkpoint else {}
    last_logged = state.get("step", 0) - bool(state.get("unlogged_row"))
    finished = FinishedRun(folder) if main and checkpoint and folder.record().get("finished") else None
    if resume and main:
        _warn_of_changed_code(folder, task)
        for complaint in damaged.values():
            say(f"warning: {complaint}")
    check_run(learner, resume)
    with ExitStack() as cleanup:
        facts, summary = learner.load(folder, cleanup)
        if checkpoint:
            learner.restore(checkpoint, state)

        def begin(**more: Any) -> None:
            folder.begin(task.config, facts | _own_facts(task, learner.ranks) | more, resume, checkpoint, last_logged)
            drop_samples_after(folder.samples_file, state.get("step", 0))
            for path in damaged:
                say(f"The damaged checkpoint is kept as {durable.set_aside(path)}.")

        trackers = Trackers(cleanup)
        with raise_on_all_ranks():
            if main:
                say(summary)
                if resume:
                    again = "No checkpoint was saved, so the run starts again."
                    say(f"Resuming from {checkpoint}." if checkpoint else again)
                if not finished:
                    begin()
                trackers.open(learner, folder, last_logged)
        Training(learner, folder, trackers, state, finished, begin if finished else None).run()


def _own_facts(task: Task, ranks: int) -> dict[str, Any]:
    return {"world_size": ranks, "world": task.world.name, "digests": task.digests}


def _warn_of_changed_code(folder: RunFolder, task: Task) -> None:
    """No error, since mending a reward is a reason to resume."""
    for name, digest in folder.record().get("digests", {}).items():
        if task.digests.get(name) != digest:
            say(f"warning: {name} is not the same code as when the run last trained")


class Training:
    """What happens around the updates. It runs on every rank, in step, and only the main one writes."""

    def __init__(
        self,
        learner: Learner,
        folder: RunFolder,
        trackers: Trackers,
        state: Mapping[str, Any],
        finished: FinishedRun | None,
        begin: Callable[..., None] | None,
    ) -> None:
        """For a run that had `finished`, the first write, `begin`, waits until there is something new to log."""
        self._finished = finished
        self._begin = begin
        self._learner = learner
        self._folder = folder
        self._main = learner.rank == 0
        self._signals = Signals()
        self._logger = RunLogger(learner, folder, trackers, self._check_stop)
        self._first_step = self._saved_step = self._attempted_step = state.get("step", 0)
        self._seconds = state.get("seconds", 0.0)
        self._unlogged_row: Metrics | None = state.get("unlogged_row")
        """If its validation is cut short, an update's row waits in the checkpoint for the resume."""

    def run(self) -> None:
        learner, folder = self._learner, self._folder
        bar = progress("Training", learner.total_steps, done=self._saved_step, shown=self._main, timed=learner.steady)
        with self._signals.deferred(), self._keeping_finished(), self._saving_on_failure():
            with bar as self._bar:
                learner.train(self._on_start, self._on_update)
            if learner.step > self._first_step:
                self._finished = None
            trained = folder.trained(learner.task.config)
            with checkpoints.staging(trained, self._main, learner.sharded) as staged:
                learner.write_policy(staged)
                digests = digests_of(staged)
            with raise_on_all_ranks():
                if self._main:
                    draw_curves(readable_rows(folder.metrics_file, "step")[0], folder.curves_file)
            self._logger.evaluate_end()
            self._reopen(finished=True)
            with raise_on_all_ranks():
                if self._main:
                    # Until a resume trains on, the weights and the figures now belong together.
                    folder.note(finished=True, trained_files=digests)

    def _reopen(self, **facts: Any) -> None:
        with raise_on_all_ranks():
            begin, self._begin = self._begin, None
            if begin:
                begin(**facts)

    def _on_start(self) -> None:
        self._bar.total = self._learner.total_steps
        if self._learner.step == 0:
            self._logger.evaluate_start()
        else:
            self._logger.mend_evaluation()
        if self._unlogged_row:
            self._reopen()
        self._log_waiting_row()
        self._bar.unpause()
        self._learner.watch.lap()

    def _on_update(self, row: Metrics) -> None:
        learner, parts = self._learner, self._learner.watch.lap()
        self._seconds += sum(parts.values())
        self._reopen()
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
        with checkpoints.staging(folder.checkpoint(step), self._main, learner.sharded) as staged:
            learner.write_checkpoint(staged)
            if self._main:
                checkpoints.seal(staged, states)
                durable.flush(folder.metrics_file)
        self._saved_step = step
        if self._finished and step > self._finished.step:
            self._finished = None
        with raise_on_all_ranks(), durable.writing(folder.checkpoints):
            if self._main:
                checkpoints.drop_old_checkpoints(folder, learner.options["save_total_limit"])

    @contextmanager
    def _keeping_finished(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self._finished:
                self._finished.put_back()
                error.add_note(f"The run is still the one that finished at update {self._finished.step}.")
            raise

    @contextmanager
    def _saving_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Diverged as error:
            error.add_note("Nothing of it was saved. A resume would repeat it: start a run with a lower learning rate.")
            raise
        except (MemoryError, torch.OutOfMemoryError):
            # It may have struck in the optimizer's step, with only some of the weights moved.
            raise
        except Exception as error:
            # Saving takes every rank, and only a known error is sure to have been raised on all.
            if self._learner.ranks == 1 or isinstance(error, RunError | UsageError):
                self._save()
            if self._saved_step and not self._finished:
                command = f"pyre-rl train --resume --out {quote(str(self._folder.home))}"
                how = "the same call, and resume=True" if self._learner.task.needs_python else command
                error.add_note(f"Update {self._saved_step} is saved. Go on with: {how}")
            raise
