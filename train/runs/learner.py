"""What the run driver needs of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

from rollout.collect import Batch
from rollout.policies.base import Policy
from train.config.task import Task
from train.runs.folder import RunFolder
from train.runs.stopwatch import Stopwatch

Metrics = dict[str, Any]


class Learner(ABC):
    """Making one checks its settings and loads no weights. Every rank has its own, and calls it in step."""

    task: Task
    options: Mapping[str, Any]
    """The checked `trainer.*`."""
    reporters: list[str]
    """The trackers that `trainer.report_to` names. The run writes to them, and the algorithm's library does not."""
    trainer: Any = None
    """Once loaded, the algorithm's `transformers.Trainer`, if it has one."""
    watch: Stopwatch
    rank = 0
    ranks = 1
    sharded = False
    """Whether writing the weights gathers them from all ranks."""
    resumes_from: tuple[str, ...] = (
        "adapter_config.json",
        "adapter_model.safetensors",
        "optimizer.pt",
        "scheduler.pt",
        "trainer_state.json",
    )
    """The files that `restore` needs, by which a checkpoint of an earlier release is checked."""
    steady = True
    """Whether `total_steps` tells how long the run will take."""
    keeps_untrained = False
    """Whether `playing_untrained` works, so that training need not wait for that policy's evaluation."""
    batch: Batch | None = None
    """The latest groups of answers."""

    def sample_groups(self, count: int) -> Batch | None:
        """At least `count` groups for `samples.jsonl`, if there are so many."""
        return self.batch

    @property
    @abstractmethod
    def step(self) -> int: ...

    @property
    @abstractmethod
    def total_steps(self) -> int: ...

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    @abstractmethod
    def can_pause(self) -> bool:
        """Whether no work is under way that a checkpoint would lose."""

    @abstractmethod
    def load(self, folder: RunFolder, cleanup: ExitStack) -> tuple[dict[str, Any], str]:
        """Builds the model, and writes nothing. Returns facts for `run.json`, and a sentence about them."""

    @abstractmethod
    def train(self, on_start: Callable[[], None], on_update: Callable[[Metrics], None]) -> None:
        """Trains until `finished`. `on_start` is called once the weights are those that training starts from."""

    @abstractmethod
    def playing(self) -> AbstractContextManager[Policy]:
        """The latest weights as a policy, at temperature 1."""

    def playing_untrained(self) -> AbstractContextManager[Policy]:
        """The policy that training started from, at any later time."""
        raise NotImplementedError

    @abstractmethod
    def state(self) -> dict[str, Any] | None:
        """This rank's plain data for a checkpoint of `step`. None if a resume from there would not be exact."""

    @abstractmethod
    def write_checkpoint(self, folder: Path) -> None: ...

    @abstractmethod
    def restore(self, checkpoint: Path, state: Mapping[str, Any]) -> None: ...

    @abstractmethod
    def write_policy(self, folder: Path) -> None:
        """The files that `load_policy` reads."""
