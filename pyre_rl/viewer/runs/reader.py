"""What the page asks about one run."""

from collections.abc import Iterable
from pathlib import Path
from time import time

from pyre_rl.viewer.credit import described
from pyre_rl.viewer.live import Json
from pyre_rl.viewer.named_paths import Missing, within
from pyre_rl.viewer.paging import page_of
from pyre_rl.viewer.runs.curves import Metrics
from pyre_rl.viewer.runs.groups import Sample, explained, weighted_lines
from pyre_rl.viewer.runs.growing_log import row_at
from pyre_rl.viewer.runs.samples import Indexed, Samples
from pyre_rl.viewer.runs.settings import RunSettings
from pyre_sim.errors import UsageError
from pyre_sim.user_files import read_text
from train.runs.folder import RunFolder


class RunReader:
    """Not for two threads at once. Each request starts with `catch_up`."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root = root
        self._folder = RunFolder(folder)
        self._record: Json = {}
        self._config = ""
        self._metrics = Metrics()
        self._samples = Samples(RunSettings())

    def _reachable(self, file: Path) -> Path | None:
        return file if within(self._root, file) else None

    def catch_up(self) -> None:
        folder = self._folder
        if not (self._reachable(folder.record_file) and self._reachable(folder.config_file)):
            raise Missing(f"{folder.path} has gone, or links to something outside the folder that was named")
        self._record = folder.record()
        # The record's copy is what was trained with, whatever has been edited since. The first release kept none.
        config = str(self._record.get("config") or read_text(folder.config_file))
        if config != self._config:
            self._samples = Samples(RunSettings.read(config, str(folder.config_file)))
            self._config = config
        self._metrics.catch_up(self._reachable(folder.metrics_file))
        self._samples.catch_up(self._reachable(folder.samples_file))

    def overview(self, added_metrics: Iterable[str]) -> Json:
        settings, metrics, samples = self._samples.settings, self._metrics, self._samples
        logged = [name.split("/")[1] for name in metrics.names if name.startswith("rewards/")]
        names = {name.lower(): name for name in (*settings.reward.weights, *logged, *samples.reward_names)}
        written = self._reachable(self._folder.metrics_file) or self._folder.record_file
        logs = {"metrics.jsonl": metrics, "samples.jsonl": samples}
        return {
            "algorithm": settings.algorithm,
            "world": settings.world,
            "grouping": settings.grouping,
            "config": self._config,
            "state": next((state for state in ("diverged", "finished") if self._record.get(state)), "unfinished"),
            "quiet_seconds": max(0, time() - written.stat().st_mtime),
            "last_update": metrics.last_update,
            "damaged_lines": {name: log.damaged for name, log in logs.items() if log.damaged},
            "weights": described(settings.weights(names.values())),
            "metrics": metrics.names,
            "charts": metrics.charts(added_metrics),
            "payments": samples.payments(),
        }

    def groups(self, rubric: str | None, action: str | None, update: int | None, group: int | None) -> Json:
        """The page with that group. Failing that, with the first of that update, of a later one, or of the last."""
        groups, numbers = self._samples.groups, self._samples.numbers(rubric, action)
        places = {(groups[number].summary["update"], groups[number].summary["group"]): number for number in numbers}
        updates = sorted({update for update, _ in places})
        nearest = next((each for each in updates if update is not None and each >= update), max(updates, default=None))
        first = next((number for (each, _), number in places.items() if each == nearest), None)
        page, place = page_of(numbers, 0, places.get((update, group), first))
        named = {key: place[key] is not None and groups[place[key]].summary for key in ("chosen", "previous", "next")}
        listed = [groups[number].summary for number in page]
        return place | {key: summary or None for key, summary in named.items()} | {"updates": updates, "groups": listed}

    def group(self, update: int, group: int) -> Json:
        rows = self._rows(self._indexed(update, group).offsets)
        samples, settings = list(map(Sample.model_validate, rows)), self._samples.settings
        return explained(samples, settings) | {"lines": weighted_lines(samples, settings)}

    def messages(self, update: int, group: int, line: int) -> Json:
        offsets = self._indexed(update, group).offsets
        if not 0 <= line < len(offsets):
            raise Missing(f"there is no answer {line}: the group has {len(offsets)}")
        [row] = self._rows([offsets[line]])
        if not isinstance(messages := row.get("messages"), list) or not all(isinstance(m, dict) for m in messages):
            raise UsageError(f"{self._folder.samples_file} has no messages for this answer")
        return {"messages": [{key: str(message.get(key)) for key in ("role", "content")} for message in messages]}

    def _indexed(self, update: int, group: int) -> Indexed:
        for each in reversed(self._samples.groups):
            if (each.summary["update"], each.summary["group"]) == (update, group):
                return each
        raise Missing(f"the run has no group {group} at update {update}")

    def _rows(self, offsets: Iterable[int]) -> Iterable[Json]:
        with self._folder.samples_file.open("rb") as file:
            for offset in offsets:
                yield row_at(file, offset)
