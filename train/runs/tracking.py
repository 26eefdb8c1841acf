"""Sending a run's metrics to every tracker that `trainer.report_to` names."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

from pyre_sim.errors import UsageError, one_of
from rollout.collect import Batch
from rollout.output.animation import Frame
from rollout.output.display import say
from train.runs.folder import RunFolder
from train.runs.learner import Learner, Metrics
from train.runs.trackers.base import Tracker
from train.runs.trackers.event_files import TensorBoardTracker
from train.runs.trackers.wandb_run import WandbTracker

EXTRAS = ("tensorboard", "wandb")


def reporter_names(report_to: str | Sequence[str] | None) -> list[str]:
    """Refuses a tracker that is unknown or not installed. `all` stands for every installed one."""
    given = [report_to] if isinstance(report_to, str) else report_to or ()
    names = [name for name in dict.fromkeys(given) if name != "none"]
    if all(name in EXTRAS and find_spec(name) for name in names):
        return names

    # Imported here, so that a run without a language model need not wait for it.
    from transformers.integrations import INTEGRATION_TO_CALLBACK, get_available_reporting_integrations

    installed = get_available_reporting_integrations()
    for name in names:
        one_of(name, ["none", "all", *INTEGRATION_TO_CALLBACK], "trainer.report_to")
        # Transformers leaves Flyte out of its list.
        if name not in ("all", *installed) and not (name == "flyte" and find_spec("flytekit")):
            advice = f": install pyre-rl's '{name}' extra" if name in EXTRAS else ""
            raise UsageError(f"trainer.report_to asks for {name}, which is not installed{advice}")
    if "all" in names:
        return [name for name in dict.fromkeys([*names, *installed]) if name != "all"]
    return names


def _start(name: str, learner: Learner, folder: RunFolder, last_step: int) -> Tracker:
    config, run_id = learner.task.config, folder.record()["id"]
    if name == "wandb":
        return WandbTracker(config, folder.home, run_id)
    if name == "tensorboard":
        return TensorBoardTracker(config, folder.path, last_step)

    from train.runs.trackers.callbacks import CallbackTracker

    return CallbackTracker(name, learner, folder.home, run_id)


class Trackers:
    """It has none until it is opened, which only the main rank does. `cleanup` closes them."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._trackers: dict[str, Tracker] = {}
        self._warned: set[str] = set()

    def open(self, learner: Learner, folder: RunFolder, last_step: int) -> None:
        """`last_step` is the last update that the run keeps from before."""
        self._cleanup.push(self._close)
        for name in learner.reporters:
            try:
                self._trackers[name] = _start(name, learner, folder, last_step)
            except Exception as error:
                raise UsageError(f"trainer.report_to asks for {name}, which cannot start: {error}") from error

    def log(self, row: Metrics) -> None:
        figures = {key: value for key, value in row.items() if value is not None}
        self._tell(lambda tracker: tracker.log(row["step"], figures))

    def log_examples(self, step: int, batch: Batch | None, frames: Sequence[Frame]) -> None:
        self._tell(lambda tracker: tracker.log_examples(step, batch, frames))

    def summarise(self, step: int, policy: str, results: Sequence[Mapping[str, Any]]) -> None:
        figures = {
            f"{section}/{policy}/{result['difficulty']}": result[key]
            for section, key in (("evaluation", "success_rate"), ("score", "mean_score"))
            for result in results
            if key in result
        }
        self._tell(lambda tracker: tracker.summarise(step, figures))

    def _close(self, failure: type[BaseException] | None, *_: object) -> None:
        self._tell(lambda tracker: tracker.close(failed=failure is not None))

    def _tell(self, message: Callable[[Tracker], None]) -> None:
        for name, tracker in self._trackers.items():
            try:
                message(tracker)
            # Each library has errors of its own, and none is worth losing a run for.
            except Exception as error:
                if name not in self._warned:
                    say(f"warning: {name} failed, and may miss figures that metrics.jsonl has: {error}")
                self._warned.add(name)
