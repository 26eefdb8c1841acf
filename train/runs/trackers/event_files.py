"""TensorBoard. Transformers' own callback would rename every curve, and begin a new run at each resume."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from pyre_sim.paths import expanded
from train.config.schema import Config
from train.runs.trackers.base import Tracker

FOLDER = "tensorboard"


class TensorBoardTracker(Tracker):
    def __init__(self, config: Config, folder: Path, last_step: int) -> None:
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError:
            from tensorboardX import SummaryWriter

        if last_step == 0:
            for earlier in (folder / FOLDER).glob("events.out.tfevents.*"):
                earlier.unlink()
        # Absolute, since tensorboardX reads a path that begins with s3: or gs: as an address.
        place = expanded(os.environ.get("TENSORBOARD_LOGGING_DIR") or folder / FOLDER).absolute()
        # TensorBoard then hides what a killed run wrote after its checkpoint.
        self._writer = SummaryWriter(str(place), purge_step=last_step + 1)
        self._writer.add_text("config", f"```json\n{json.dumps(config.in_use(), indent=1)}\n```", last_step)

    def log(self, step: int, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self._writer.add_scalar(name, value, step)
        self._writer.flush()

    def summarise(self, step: int, figures: Mapping[str, float]) -> None:
        self.log(step, figures)

    def close(self, failed: bool) -> None:
        self._writer.close()
