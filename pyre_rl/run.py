"""A finished run, as Python sees it."""

from os import PathLike
from typing import TYPE_CHECKING, Any

from pyre_sim.errors import UsageError
from pyre_sim.packages import claim
from pyre_sim.paths import expanded
from pyre_sim.registry import WorldObject

if TYPE_CHECKING:
    from train.runs.folder import RunFolder


class Run:
    """A run's folder. It serves as a policy, and wherever a path does."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = expanded(path).absolute()
        if not ((self.path / "run.json").is_file() or self._folder().record_file.is_file()):
            raise UsageError(f"{path} holds no run")
        self._world: WorldObject | None = None
        """The object that `train` was given, since a later one can take its name."""

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    @property
    def config(self) -> dict[str, Any]:
        """Every setting, as `train` takes them."""
        return self._folder().config().in_use()

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """A row for each update."""
        return self._folder().metrics()

    @property
    def samples(self) -> list[dict[str, Any]]:
        """A row for each answer in `samples.jsonl`."""
        file = self._folder().samples_file
        from rollout.output.durable import read_json_lines

        return read_json_lines(file)

    @property
    def evaluation(self) -> dict[str, list[dict[str, Any]]]:
        """Under `untrained`, `trained` and each scripted baseline, the held-out figures of each difficulty."""
        file = self._folder().evaluation_file
        from train.runs.folder import read_json

        results = read_json(file)
        return {name: figures for name, figures in results.items() if name != "format_version"}

    def _folder(self) -> "RunFolder":
        claim("train")
        from train.runs.folder import RunFolder

        return RunFolder(self.path).recovered()
