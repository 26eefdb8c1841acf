"""Weights & Biases. Only the main rank makes a tracker, and a resumed run goes on under the same id."""

import os
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from pyre_sim.errors import UsageError, one_of
from rollout.collect import Batch
from rollout.output.animation import Frame, write_gif
from rollout.output.display import say
from train.config.schema import Config

SAMPLE_GROUPS = 4
SECONDS_TO_CONNECT = 60


def split_reporters(report_to: str | Sequence[str] | None) -> tuple[bool, list[str]]:
    """Whether wandb is asked for, and the other integrations, which are left to TRL."""
    given = [report_to] if isinstance(report_to, str) else report_to or ()
    if list(given) in ([], ["none"]):
        return False, []

    # Imported here, so that a run without a language model need not wait for it.
    from transformers.integrations import INTEGRATION_TO_CALLBACK, get_available_reporting_integrations

    names = [one_of(name, ["none", *INTEGRATION_TO_CALLBACK], "trainer.report_to") for name in given]
    if "wandb" in names and not find_spec("wandb"):
        raise UsageError("trainer.report_to asks for wandb, which is not installed: install pyre-rl's 'wandb' extra")
    if missing := set(names) - {"none", "wandb", *get_available_reporting_integrations()}:
        raise UsageError(f"trainer.report_to asks for {', '.join(missing)}, which is not installed")
    return "wandb" in names, [name for name in names if name not in ("wandb", "none")]


class Tracker:
    def __init__(self, config: Config, folder: Path, run_id: str) -> None:
        import wandb

        self._wandb = wandb
        options: dict[str, Any] = {
            "id": run_id,
            "dir": folder,
            "project": config.trainer.get("project") or os.environ.get("WANDB_PROJECT", "pyre-rl"),
            "name": config.trainer.get("run_name") or os.environ.get("WANDB_NAME", folder.resolve().name),
            "config": config.in_use(),
            "allow_val_change": True,
        }
        try:
            self._run = self._start(options)
        except wandb.Error as error:
            say(f"warning: wandb logs offline ({error}). Upload later with: wandb sync {folder}/wandb/offline-run-*")
            self._run = wandb.init(**options, mode="offline")

    def _start(self, options: Mapping[str, Any]) -> Any:
        wandb = self._wandb
        if wandb.setup().settings.mode in ("offline", "dryrun", "disabled"):
            return wandb.init(**options)
        # Left to itself wandb asks for a key, and a batch job has nobody to answer.
        if not wandb.login(prompt=False, verify=False):
            raise wandb.Error("there is no login: set WANDB_API_KEY or run 'wandb login'")
        return wandb.init(**options, resume="allow", settings=wandb.Settings(init_timeout=SECONDS_TO_CONNECT))

    def log_examples(self, step: int, batch: Batch | None, frames: Sequence[Frame]) -> None:
        """Goes out with the row of the same step."""
        rows = [
            [group, answer.prompt.text, answer.text, answer.prompt.world.action_text(answer.action), total, advantage]
            for group, answer, _, total, advantage, *_ in (batch.rows() if batch else ())
            if group < SAMPLE_GROUPS
        ]
        shown = {"groups": self._wandb.Table(["group", "prompt", "completion", "action", "reward", "advantage"], rows)}
        with TemporaryDirectory() as scratch:
            if frames:
                write_gif(frames, Path(scratch, "episode.gif"))
                shown["episode"] = self._wandb.Video(str(Path(scratch, "episode.gif")), format="gif")
            self._run.log(shown, step=step, commit=False)

    def log(self, row: Mapping[str, Any]) -> None:
        # wandb drops a step that it has already, so the updates that a resume repeats appear once.
        self._run.log(dict(row), step=row["step"], commit=True)

    def summarise(self, name: str, results: Sequence[Mapping[str, Any]]) -> None:
        for section, key in (("evaluation", "success_rate"), ("score", "mean_score")):
            self._run.summary.update({f"{section}/{name}/{r['difficulty']}": r[key] for r in results if key in r})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._run.finish(exit_code=int(failure is not None))
