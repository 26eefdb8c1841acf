"""Figures that stand alone, for a paper."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from pyre_rl.report.charts import COLOURS, MEASURE_TITLES, STYLE, draw_panel, lines_of, panels_of
from pyre_rl.report.fitting import wrapped
from pyre_rl.report.tables import MEASURE_KEYS, members_of, seeds_text, what_intervals_cover
from rollout.output import durable

Report = Mapping[str, Any]
# Labels are plain text, whatever the user's matplotlibrc says. Publishers refuse the default Type 3 fonts.
EXPORT_STYLE: Any = STYLE | {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}
NO_DATE: dict[str, dict[str, Any]] = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
LABEL_WIDTH = 44
MOST_COLUMNS = 4
MOST_GROUPS_PAIRED = 5
"""Beyond this, every pair would not fit a page."""


def _measures(report: Report) -> list[str]:
    graded = any("mean_score" in result for group in report["groups"] for result in group["results"].values())
    return list(MEASURE_TITLES) if graded else ["success"]


def _interval_grid(report: Report, labels: Sequence[str]) -> tuple[Figure, list[tuple[Axes, str, str]]]:
    """A panel for each measure and difficulty, with a row for each label."""
    measures, names = _measures(report), report["difficulties"]
    labels = [wrapped(label, LABEL_WIDTH) for label in labels]
    row = 0.12 + 0.15 * max(label.count("\n") + 1 for label in labels)
    figure = Figure(
        figsize=(3.2 + 2.3 * len(names), 0.6 + len(measures) * (0.9 + row * len(labels))), layout="constrained"
    )
    grid = figure.subplots(len(measures), len(names), sharey=True, sharex="row", squeeze=False)
    grid[0, 0].set_yticks(range(len(labels)), labels)
    grid[0, 0].set_ylim(len(labels) - 0.4, -0.6)
    for (_, column), axes in np.ndenumerate(grid):
        axes.set_title(names[column])
        axes.grid(axis="x", color="#e8e8e8")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, [(axes, measures[at], names[column]) for (at, column), axes in np.ndenumerate(grid)]


def _draw_interval(axes: Axes, row: int, estimate: float, limits: Sequence[float]) -> None:
    axes.plot(limits, [row, row], color=COLOURS[0], linewidth=1.5)
    axes.plot(estimate, row, "o", color=COLOURS[0], markersize=5)


def _key(figure: Figure, entries: Sequence[tuple[Line2D, str]], title: str, columns: int) -> None:
    handles, labels = zip(*entries, strict=True)
    title = fill(title, int(figure.get_figwidth() * 14))
    legend = figure.legend(handles, ["label"] * len(labels), title=title, loc="outside lower center", ncols=columns)
    legend.set_frame_on(False)
    # Set afterwards, since matplotlib before 3.10 drops a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def _results(report: Report) -> Figure:
    groups = report["groups"]
    figure, panels = _interval_grid(report, [group["label"] + seeds_text(group) for group in groups])
    tick: dict[str, Any] = {"marker": "|", "color": "#333333", "markersize": 9, "linestyle": ""}
    for axes, measure, name in panels:
        mean, limits = MEASURE_KEYS[measure]
        for row, group in enumerate(groups):
            if mean in (result := group["results"][name]):
                _draw_interval(axes, row, result[mean], result[limits])
                if len(seeds := [policy["results"][name][mean] for policy in members_of(report, group)]) > 1:
                    axes.plot(seeds, [row] * len(seeds), **tick)
        axes.set(xlabel=MEASURE_TITLES[measure], xlim=(-0.03, 1.03))
        if measure == "success":
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    entries = [(Line2D([], [], color=COLOURS[0], marker="o"), "mean and interval")]
    if len(groups) < len(report["policies"]):
        entries.append((Line2D([], [], **tick), "one seed"))
    _key(figure, entries, what_intervals_cover(report), 2)
    return figure


def _differences(report: Report) -> Figure | None:
    rows = list(dict.fromkeys((pair["first"], pair["second"]) for pair in report["group_pairs"]))
    if not rows:
        return None
    if len(report["groups"]) > MOST_GROUPS_PAIRED:
        rows = [row for row in rows if row[0] == rows[0][0]]
    figure, panels = _interval_grid(report, [f"{first}\nminus {second}" for first, second in rows])
    pairs = {(pair["difficulty"], pair["first"], pair["second"]): pair for pair in report["group_pairs"]}
    for axes, measure, name in panels:
        axes.axvline(0, color="#333333", linewidth=0.8)
        for row, labels in enumerate(rows):
            if gap := pairs[name, *labels] if measure == "success" else pairs[name, *labels].get("score"):
                _draw_interval(axes, row, gap["difference"], gap["ci95"])
        axes.set(xlabel="difference in success (points)" if measure == "success" else "difference in grade")
        if measure == "success":
            axes.xaxis.set_major_formatter(PercentFormatter(1, symbol=""))
    entry = Line2D([], [], color=COLOURS[0], marker="o"), "paired difference and interval"
    _key(figure, [entry], what_intervals_cover(report), 1)
    return figure


def _curves(report: Report, axis: str) -> Figure | None:
    lines = lines_of(report["groups"])
    if not (panels := panels_of(lines, report["difficulties"], axis)):
        return None
    columns = min(len(panels), MOST_COLUMNS)
    rows = -(-len(panels) // columns)
    entries = [(Line2D([], [], color=line.colour, linestyle=line.style), wrapped(line.label, 60)) for line in lines]
    key_height = 0.6 + 0.18 * sum(label.count("\n") + 1 for _, label in entries)
    figure = Figure(figsize=(max(5, 3.4 * columns), 2.7 * rows + key_height), layout="constrained")
    for place, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, place, title=panel.difficulty)
        draw_panel(axes, lines, panel, axis)
    seeded = len(report["groups"]) < len(report["policies"])
    bands = " Both are means over seeds; bands and bars run from the lowest seed to the highest." if seeded else ""
    _key(figure, entries, f"Lines: training episodes. Dots: validation.{bands}", 1)
    return figure


FIGURES: dict[str, Callable[[Report], Figure | None]] = {
    "results": _results,
    "differences": _differences,
    "curves": partial(_curves, axis="world_steps"),
    "curves-time": partial(_curves, axis="seconds"),
}


def write_figure(name: str, report: Report, target: Path) -> bool:
    """False if the report has nothing to draw in it."""
    with rc_context(EXPORT_STYLE):
        if (figure := FIGURES[name](report)) is None:
            return False
        with durable.replacing(target) as staged:
            figure.savefig(staged, format=target.suffix[1:], metadata=NO_DATE[target.suffix])
    return True
