"""What a run writes down as it goes: held-out figures, validations and a row for each update."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import fmean
from typing import Any

from accelerate.utils import gather_object

from pyre_sim.errors import UsageError
from rollout.output import durable
from rollout.output.display import say
from rollout.policies.base import Policy, ScriptedPolicy
from rollout.seeds import Stream
from train.runs.checkpoints import staging
from train.runs.folder import FORMAT_VERSION, RunFolder, read_json, write_json
from train.runs.held_out import HeldOut
from train.runs.learner import Learner, Metrics
from train.runs.ranks import raise_on_all_ranks
from train.runs.samples import add_samples
from train.runs.tracking import Trackers

VALIDATION_FILE = "validation.json"
UPDATES_BETWEEN_EXAMPLES = 50
BASELINES = ("random", "explorer")


def _rates(row: Metrics, prefix: str, note: str = "") -> list[str]:
    return [
        f"{key.removeprefix(prefix)} {rate:.0%}{note}" for key, rate in sorted(row.items()) if key.startswith(prefix)
    ]


def _has(file: Path, key: str) -> bool:
    """Whether the file can be read, and has the key."""
    try:
        return key in read_json(file)
    except UsageError:
        return False


class RunLogger:
    """Every rank calls it, in step. Only the main one writes."""

    def __init__(self, learner: Learner, folder: RunFolder, trackers: Trackers, check_stop: Callable[[], None]) -> None:
        self._learner = learner
        self._folder = folder
        self._trackers = trackers
        self._main = learner.rank == 0
        self._settings = learner.task.config.evaluation
        self._held_out = HeldOut(learner.task, learner.rank, learner.ranks, check_stop)
        self._estimate: list[str] = []

    def evaluate_start(self) -> None:
        """Begins `eval.json` with the world's scripted baselines, and the policy before training unless it can wait."""
        self._evaluate_baselines()
        if not self._learner.keeps_untrained:
            name = "starting adapter" if self._learner.task.config.adapter else "untrained"
            self._evaluate(name, self._learner.playing)

    def mend_evaluation(self) -> None:
        """For a resume, which would otherwise meet a damaged `eval.json` only after it has trained."""
        file = self._folder.evaluation_file
        if any(gather_object([self._main and not _has(file, "format_version")])):
            if self._main:
                lost = "" if self._learner.keeps_untrained else ", without the figures from before training"
                say(f"warning: {file} is missing or damaged. It is made again{lost}")
            self._evaluate_baselines()

    def _evaluate_baselines(self) -> None:
        task = self._learner.task
        with raise_on_all_ranks():
            if self._main:
                write_json(self._folder.evaluation_file, {"format_version": FORMAT_VERSION})
        for name in BASELINES:
            if name in task.world.scripted_policies and self._settings.episodes:
                self._add_results(name, ScriptedPolicy(task.world, name))

    def evaluate_end(self) -> None:
        learner = self._learner
        # A run that was extended has it already.
        [known, *_] = gather_object([self._main and "untrained" in read_json(self._folder.evaluation_file)])
        if learner.keeps_untrained and not known:
            self._evaluate("untrained", learner.playing_untrained)
        self._evaluate("trained", learner.playing)

    def _evaluate(self, name: str, playing: Callable[[], AbstractContextManager[Policy]]) -> None:
        if self._settings.episodes:
            with playing() as policy:
                self._add_results(name, policy)

    def _add_results(self, name: str, policy: Policy) -> None:
        episodes = self._settings.episodes
        if name == "untrained":
            episodes = min(episodes, self._settings.untrained_episodes or episodes)
        results = self._held_out.results(f"Evaluating {name}", policy, Stream.EVALUATION, episodes)
        with raise_on_all_ranks():
            if self._main:
                file = self._folder.evaluation_file
                write_json(file, {**read_json(file), name: results})
        self._trackers.summarise(self._learner.step, name, results)

    def log_samples(self) -> None:
        learner, settings = self._learner, self._learner.task.config.samples
        due = learner.step == 1 or learner.finished or learner.step % settings.every == 0
        with raise_on_all_ranks():
            if due and settings.groups and (batch := learner.sample_groups(settings.groups)) and self._main:
                add_samples(self._folder.samples_file, batch, learner.step, settings.groups)

    def log_update(self, row: Metrics, bar: Any) -> None:
        """Validates and shows examples first, when those are due."""
        learner, every = self._learner, self._settings.validate_every
        due = learner.finished or learner.step % (every or UPDATES_BETWEEN_EXAMPLES) == 0
        if due and every:
            row = row | self._validate()
        if due and "wandb" in learner.reporters:
            with learner.playing() as policy, raise_on_all_ranks():
                if self._main:
                    self._trackers.log_examples(learner.step, learner.batch, self._held_out.film(policy))
        with raise_on_all_ranks():
            if self._main:
                self._folder.add_metrics(row)
        self._trackers.log(row)
        self._estimate = _rates(row, "stand_in_success/", " by its stand-in") or self._estimate
        success = self._estimate or _rates(row, "success/")
        bar.set_postfix_str(", ".join([f"{row['decisions']} decisions", *success]), refresh=False)
        bar.update(row["step"] - bar.n)

    def _validate(self) -> dict[str, float]:
        """Keeps the policy if it is the best so far. Returns the figures to log."""
        learner = self._learner
        best = self._folder.best(learner.task.config)
        with learner.playing() as policy:
            results = self._held_out.results(
                "Validating", policy, Stream.VALIDATION, self._settings.validation_episodes
            )
        main_figure = fmean(result.get("mean_score", result["success_rate"]) for result in results)
        score = [main_figure, fmean(result["mean_return"] for result in results)]
        file = best / VALIDATION_FILE
        with raise_on_all_ranks():
            if self._main and file.exists() and not _has(file, "score"):
                say(f"warning: {file} is damaged, so that policy is set aside as {durable.set_aside(best)}")
        [to_beat, *_] = gather_object([read_json(file)["score"] if self._main and file.exists() else None])
        if to_beat is None or score > to_beat:
            notes = {"format_version": FORMAT_VERSION, "step": learner.step, "score": score, "results": results}
            with staging(best, self._main, learner.sharded) as staged:
                learner.write_policy(staged)
                (staged / VALIDATION_FILE).write_text(json.dumps(notes, indent=1), encoding="utf-8")
        return {
            f"validation/{name}/{result['difficulty']}": result[key]
            for name, key in (("success", "success_rate"), ("score", "mean_score"))
            for result in results
            if key in result
        }
