"""Training one job's share of a sweep, beside any other jobs."""

from collections.abc import Mapping, Sequence
from functools import partial

from pyre_rl.sweep.folder import Failure, Run, SweepFolder
from pyre_rl.sweep.isolation import in_own_process
from pyre_rl.sweep.jobs import train_run
from pyre_sim.errors import Diverged, RunError, UsageError, plain_text
from rollout.output import durable
from rollout.output.display import say
from train.runs.signals import Interrupted

LONGEST_REASON = 500


def needs_training(run: Run, failures: Mapping[str, Failure]) -> bool:
    """A resume would only repeat a divergence. Deleting the run's folder asks for another try."""
    diverged = run.name in failures and failures[run.name].diverged and run.folder.holds_a_run()
    return not (run.finished or diverged)


def _train(folder: SweepFolder, run: Run) -> None:
    """The run must be claimed."""
    with folder.editing() as record:
        record.failures.pop(run.name, None)
    try:
        in_own_process(partial(train_run, run, record.id))
    except (Interrupted, durable.Busy):
        raise
    except (RunError, UsageError) as error:
        reason = plain_text(str(error))
        say("\n".join([f"{run.name} failed: {reason}", *getattr(error, "__notes__", ())]))
        with folder.editing() as record:
            record.failures[run.name] = Failure(reason=reason[:LONGEST_REASON], diverged=isinstance(error, Diverged))


def _take_turn(folder: SweepFolder, run: Run, title: str, earlier: Mapping[str, Failure]) -> bool:
    """False if another process holds the run."""
    try:
        with durable.claimed(run.folder.path):
            failures = folder.record().failures
            if run.finished:
                say(f"{title}: finished already.")
            elif not needs_training(run, failures) or failures.get(run.name) not in (None, earlier.get(run.name)):
                say(f"{title}: not tried again, since {failures[run.name].reason}")
            else:
                say(f"{title}: training.")
                _train(folder, run)
    except durable.Busy:
        say(f"{title}: another process is training it.")
        return False
    return True


def train_share(folder: SweepFolder, share: Sequence[Run], earlier: Mapping[str, Failure]) -> None:
    """Failures from `earlier` get another try. Those that other jobs have had since do not."""
    held_elsewhere = []
    for number, run in enumerate(share, 1):
        title = f"Run {number} of {len(share)}, {run.name}"
        if not _take_turn(folder, run, title, earlier):
            held_elsewhere.append((run, title))
    # The jobs that held them may have been stopped since.
    for run, title in held_elsewhere:
        _take_turn(folder, run, title, earlier)
