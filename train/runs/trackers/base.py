"""What a run tells a tracker."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from rollout.collect import Batch
from rollout.output.animation import Frame


class Tracker(ABC):
    """Only the main rank has one."""

    @abstractmethod
    def log(self, step: int, figures: Mapping[str, float]) -> None:
        """Takes the numbers in an update's row of `metrics.jsonl`."""

    def log_examples(self, step: int, batch: Batch | None, frames: Sequence[Frame]) -> None:  # noqa: B027
        """Comes before the row of the same step."""

    def summarise(self, step: int, figures: Mapping[str, float]) -> None:  # noqa: B027
        """Takes an evaluation's results, which belong to no row."""

    @abstractmethod
    def close(self, failed: bool) -> None: ...
