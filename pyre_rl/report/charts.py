"""Learning curves: a line for each group's mean, in a band from its lowest seed to its highest.

The page's charts hold no names, which stay in the page's own text.
"""

from collections.abc import Mapping, Sequence
from io import StringIO
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter
from numpy.typing import ArrayLike, NDArray

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#333333")
DASHES = ((), (4, 1.5), (1, 1.5))
AXIS_TITLES = {"world_steps": "world steps, forks counted (log scale)", "seconds": "minutes of training"}
MEASURE_TITLES = {"score": "grade", "success": "success"}
MOST_POINTS = 50
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "pyre-rl", "font.size": 9, "axes.edgecolor": "#999999"}


class Line(NamedTuple):
    """A group, as it is drawn."""

    label: str
    colour: str
    dashes: tuple[float, ...]
    curves: Sequence[Mapping[str, Any]]

    @property
    def style(self) -> Any:
        return (0, self.dashes) if self.dashes else "-"


class Panel(NamedTuple):
    difficulty: str
    measure: str


def lines_of(groups: Sequence[Mapping[str, Any]]) -> list[Line]:
    return [
        Line(group["label"], COLOURS[at % len(COLOURS)], DASHES[at // len(COLOURS) % len(DASHES)], group["curves"])
        for at, group in enumerate(group for group in groups if group["curves"])
    ]


def panels_of(lines: Sequence[Line], difficulties: Sequence[str], axis: str) -> list[Panel]:
    """The grade where it was logged. Success where any group did not log it."""
    curves = [curve for line in lines for curve in line.curves if curve[axis]]
    found = {Panel(curve["difficulty"], "score" if curve["score"] else "success") for curve in curves}
    # A curriculum's own stages are drawn too: a run may have trained on nothing else.
    names = [*difficulties, *sorted({panel.difficulty for panel in found} - {*difficulties})]
    return [Panel(name, measure) for measure in MEASURE_TITLES for name in names if (name, measure) in found]


def _thinned(values: ArrayLike) -> NDArray[np.float64]:
    """Means of neighbours along the last axis: a rolling rate jumps too much for a dozen to share a chart."""
    values = np.asarray(values)
    parts = np.array_split(values, min(values.shape[-1], MOST_POINTS), axis=-1)
    return np.stack([part.mean(axis=-1) for part in parts], axis=-1)


def _draw_curve(axes: Axes, line: Line, name: str, x: NDArray[np.float64], seeds: ArrayLike, dots: bool) -> None:
    x, y = (x, np.asarray(seeds)) if dots else (_thinned(x), _thinned(seeds))
    own: dict[str, Any] = {"color": line.colour, "gid": name}
    if dots:
        axes.plot(x, y.mean(axis=0), "o", markersize=4.5, markeredgecolor="white", markeredgewidth=0.5, zorder=3, **own)
    else:
        axes.plot(x, y.mean(axis=0), linewidth=1.3, linestyle=line.style, marker="_" if len(x) == 1 else "", **own)
    if len(y) > 1:
        own["gid"] = f"{name}-band"
        if dots or len(x) == 1:
            axes.vlines(x, y.min(axis=0), y.max(axis=0), linewidth=0.8, **own)
        else:
            axes.fill_between(x, y.min(axis=0), y.max(axis=0), alpha=0.18, linewidth=0, **own)


def draw_panel(axes: Axes, lines: Sequence[Line], panel: Panel, axis: str) -> None:
    unit = 60 if axis == "seconds" else 1
    for index, line in enumerate(lines):
        for curve in line.curves:
            if curve["difficulty"] == panel.difficulty and curve[axis] and curve[panel.measure]:
                # The page highlights a group by the start of this name.
                name, dots = f"run-{index}-{curve['kind']}", curve["kind"] == "validation"
                _draw_curve(axes, line, name, np.array(curve[axis]) / unit, curve[panel.measure], dots)
    # One range for a whole row of charts, so that they can be read across.
    every = [value / unit for line in lines for curve in line.curves for value in curve[axis] or () if value > 0] or [1]
    if axis == "world_steps":
        axes.set(xscale="log", xlim=(10 ** np.floor(np.log10(min(every))), max(every) * 1.3))
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
    else:
        axes.set(xlim=(0, max(every) * 1.03))
    axes.set(xlabel=AXIS_TITLES[axis], ylabel=MEASURE_TITLES[panel.measure])
    if panel.measure == "score":
        # Grades often lie close together, so their axis covers only the tenths that are used.
        grades = [grade for line in lines for curve in line.curves for seed in curve["score"] or () for grade in seed]
        axes.set(ylim=(np.floor(min(grades) * 10) / 10 - 0.02, np.ceil(max(grades) * 10) / 10 + 0.02))
    else:
        axes.set(ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(color="#e8e8e8")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def chart(lines: Sequence[Line], panel: Panel, axis: str) -> str:
    """As SVG, for the page."""
    with rc_context(STYLE):
        figure = Figure(figsize=(4.4, 3))
        draw_panel(figure.add_axes((0.15, 0.16, 0.82, 0.81)), lines, panel, axis)
        text = StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]
