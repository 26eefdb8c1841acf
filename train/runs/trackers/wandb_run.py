"""Weights & Biases. A resumed run goes on under the same id."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rollout.collect import Batch
from rollout.output.animation import Frame, write_gif
from rollout.output.display import say
from train.config.schema import Config
from train.runs.trackers.base import Tracker

SAMPLE_GROUPS = 4
SECONDS_TO_CONNECT = 60


class WandbTracker(Tracker):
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

    def log(self, step: int, figures: Mapping[str, float]) -> None:
        # wandb drops a step that it has already, so the updates that a resume repeats appear once.
        self._run.log(dict(figures), step=step, commit=True)

    def summarise(self, step: int, figures: Mapping[str, float]) -> None:
        self._run.summary.update(dict(figures))

    def close(self, failed: bool) -> None:
        self._run.finish(exit_code=int(failed))
