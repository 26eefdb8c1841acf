"""A run's `metrics.jsonl`, as charts."""

from array import array
from collections.abc import Iterable
from math import isfinite

import numpy as np

from pyre_rl.viewer.live import Json
from pyre_rl.viewer.runs.growing_log import GrowingLog

MOST_POINTS = 400
"""Of a curve. A longer one is sent as the means of so many stretches."""
MOST_METRICS = 1000
CHARTS = {
    "Success": ("success/", "stand_in_success/", "validation/success/"),
    "Grade": ("score/", "validation/score/"),
}
"""Those with a curve for each difficulty, by the starts of their metrics' names."""
USUAL_METRICS = ("reward", "loss", "entropy")


class Metrics(GrowingLog):
    def _forget(self) -> None:
        self.last_update = 0
        self._curves: dict[str, tuple[array[float], array[float]]] = {}

    def _take(self, row: Json, offset: int) -> None:
        if not isinstance(update := row.pop("step", None), int):
            raise ValueError("no update")
        self.last_update = update
        for name, value in row.items():
            room = name in self._curves or len(self._curves) < MOST_METRICS
            if room and isinstance(value, int | float) and isfinite(value):
                updates, values = self._curves.setdefault(name, (array("d"), array("d")))
                updates.append(update)
                values.append(value)

    @property
    def names(self) -> list[str]:
        return sorted(self._curves)

    def charts(self, added: Iterable[str]) -> list[Json]:
        """The usual ones that this run has, and one for each metric in `added`."""
        charts = {title: [name for name in self.names if name.startswith(starts)] for title, starts in CHARTS.items()}
        charts |= {name: [name] for name in (*USUAL_METRICS, *added) if name in self._curves}
        return [
            {"title": title, "is_share": title in CHARTS, "curves": list(map(self._curve, names))}
            for title, names in charts.items()
            if names
        ]

    def _curve(self, name: str) -> Json:
        points = np.column_stack(self._curves[name])
        if len(points) > MOST_POINTS:
            points = np.array([stretch.mean(axis=0) for stretch in np.array_split(points, MOST_POINTS)])
        return {"name": name, "points": points.tolist()}
