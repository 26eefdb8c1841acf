"""MLflow, Trackio and the rest, through transformers' callbacks.

The run calls them itself. In a trainer they would get a row before validation, timings and counters were added to it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from transformers import TrainerControl, TrainerState, TrainingArguments
from transformers.integrations import INTEGRATION_TO_CALLBACK

from train.runs.learner import Learner
from train.runs.trackers.base import Tracker


class CallbackTracker(Tracker):
    def __init__(self, name: str, learner: Learner, folder: Path, run_id: str) -> None:
        self._learner = learner
        self._callback = INTEGRATION_TO_CALLBACK[name]()
        self._state = TrainerState(max_steps=learner.total_steps)
        self._model = learner.trainer.model if learner.trainer else None
        self._args = learner.trainer.args if learner.trainer else TrainingArguments(str(folder), use_cpu=True)
        self._args.project = learner.options.get("project") or "pyre-rl"
        # Trackio goes on with a run of the same name, which should be after a resume and not after --overwrite.
        self._args.run_name = learner.options.get("run_name") or f"{folder.resolve().name}-{run_id}"
        if name == "trackio" and learner.options.get("log_completions"):
            # TRL looks here for where to send its table. The trainer has chosen its callbacks by now.
            self._args.report_to = [name]
        self._call("on_init_end")
        self._call("on_train_begin")

    def _call(self, event: str, **more: Any) -> None:
        getattr(self._callback, event)(self._args, self._state, TrainerControl(), model=self._model, **more)

    def log(self, step: int, figures: Mapping[str, float]) -> None:
        self._state.global_step = step
        self._state.max_steps = self._learner.total_steps
        # Flyte reads the history at the end, and Kubeflow sends its figures at the end of a step.
        self._state.log_history.append(dict(figures))
        self._call("on_log", logs=dict(figures))
        self._call("on_step_end")

    def close(self, failed: bool) -> None:
        self._call("on_train_end")
        # MLflow's callback ends whichever run is active when it is freed, which later could be the next one.
        del self._callback
