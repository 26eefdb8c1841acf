"""What any run writes down as it goes: held-out figures, validations and a row for each update."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from accelerate.utils import gather_object

from rollout.policies.base import Policy, ScriptedPolicy
from rollout.seeds import Stream
from train.runs.held_out import HeldOut
from train.runs.ranks import raise_on_all_ranks
from train.runs.folder import FORMAT_VERSION, RunFolder, read_json, write_json
from train.config.task import Task
from train.runs.tracking import Tracker

VALIDATION_FILE = "validation.json"
UPDATES_BETWEEN_EXAMPLES = 50
BASELINES = ("random", "explorer")


class RunLogger:
    """Every rank calls it, in step. Only the main one writes."""

    def __init__(
        self, task: Task, folder: RunFolder, held_out: HeldOut, bar: Any, tracker: Tracker | None, main: bool = True
    ) -> None:
        self._world, self._settings = task.world, task.config.evaluation
        self._folder, self._held_out, self._bar, self._tracker, self._main = folder, held_out, bar, tracker, main

    def start(self) -> None:
        """Begins `eval.json` with the scripted baselines."""
        with raise_on_all_ranks():
            if self._main:
                write_json(self._folder.evaluation_file, {"format_version": FORMAT_VERSION})
        for name in BASELINES:
            self.evaluate(name, ScriptedPolicy(self._world, name))

    def evaluate(self, name: str, policy: Policy) -> None:
        if not self._settings.episodes:
            return
        results = self._held_out.results(f"Evaluating {name}", policy, Stream.EVALUATION, self._settings.episodes)
        with raise_on_all_ranks():
            if self._main:
                file = self._folder.evaluation_file
                write_json(file, {**read_json(file), name: results})
        if self._tracker:
            self._tracker.summarise(name, results)

    def validation_due(self, step: int, last: bool) -> bool:
        every = self._settings.validate_every
        return bool(every) and (step % every == 0 or last)

    def examples_due(self, step: int, last: bool) -> bool:
        return step % (self._settings.validate_every or UPDATES_BETWEEN_EXAMPLES) == 0 or last

    def validate(self, policy: Policy) -> list[dict[str, Any]]:
        return self._held_out.results("Validating", policy, Stream.VALIDATION, self._settings.validation_episodes)

    def keep_best(
        self, step: int, results: list[dict[str, Any]], best: Path, save: Callable[[Mapping[str, str]], None]
    ) -> dict[str, float]:
        """Calls `save` with notes by file name if `results` beat those in `best`. Returns the figures to log."""
        main_figure = fmean(result.get("mean_score", result["success_rate"]) for result in results)
        score = [main_figure, fmean(result["mean_return"] for result in results)]
        file = best / VALIDATION_FILE
        [to_beat, *_] = gather_object([read_json(file)["score"] if self._main and file.exists() else None])
        if to_beat is None or score > to_beat:
            notes = {"format_version": FORMAT_VERSION, "step": step, "score": score, "results": results}
            save({VALIDATION_FILE: json.dumps(notes, indent=1)})
        return {
            f"validation/{name}/{result['difficulty']}": result[key]
            for name, key in (("success", "success_rate"), ("score", "mean_score"))
            for result in results
            if key in result
        }

    def log(self, row: Mapping[str, Any]) -> None:
        with raise_on_all_ranks():
            if self._main:
                self._folder.add_metrics(row)
        if self._tracker:
            self._tracker.log(row)
        success = [
            f"{key.removeprefix('success/')} {rate:.0%}"
            for key, rate in sorted(row.items())
            if key.startswith("success/")
        ]
        self._bar.set_postfix_str(", ".join([f"{row['decisions']} decisions", *success]), refresh=False)
        self._bar.update(row["step"] - self._bar.n)
