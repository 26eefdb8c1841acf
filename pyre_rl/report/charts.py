"""Learning curves as SVG. They hold no names, which stay in the page's own text."""

from collections.abc import Mapping, Sequence
from io import StringIO
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#333333")
DASHES = ((), (4, 1.5), (1, 1.5))
AXIS_TITLES = {"world_steps": "world steps, forks counted (log scale)", "seconds": "minutes of training"}
MOST_POINTS = 50
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "pyre-rl", "font.size": 9, "axes.edgecolor": "#999999"}


class Run(NamedTuple):
    label: str
    colour: str
    dashes: tuple[float, ...]
    curves: Sequence[Mapping[str, Any]]


def runs_with_curves(policies: Sequence[Mapping[str, Any]]) -> list[Run]:
    trained = [policy for policy in policies if policy["training"] and policy["training"]["curves"]]
    return [
        Run(policy["label"], COLOURS[at % len(COLOURS)], DASHES[at // len(COLOURS) % len(DASHES)], curves)
        for at, policy in enumerate(trained)
        for curves in [policy["training"]["curves"]]
    ]


def _thinned(values: Sequence[float]) -> list[float]:
    """Means of neighbours: a rolling rate jumps too much for a dozen of them to share a chart."""
    return [part.mean() for part in np.array_split(np.array(values), min(len(values), MOST_POINTS))]


def chart(runs: Sequence[Run], difficulty: str, axis: str) -> str | None:
    """None if no run logged this difficulty against this axis."""
    drawn = [
        (index, run, curve)
        for index, run in enumerate(runs)
        for curve in run.curves
        if curve["difficulty"] == difficulty and curve[axis]
    ]
    if not drawn:
        return None
    unit = 60 if axis == "seconds" else 1
    with rc_context(STYLE):
        figure = Figure(figsize=(4.4, 3))
        panel = figure.add_axes((0.12, 0.16, 0.85, 0.81))
        for index, run, curve in drawn:
            x, y = [value / unit for value in curve[axis]], curve["success"]
            # The page highlights a run by the start of this id.
            common: dict[str, Any] = {"color": run.colour, "gid": f"run-{index}-{curve['kind']}"}
            if curve["kind"] == "validation":
                panel.plot(x, y, "o", markersize=4.5, markeredgecolor="white", markeredgewidth=0.5, zorder=3, **common)
            else:
                dashes, marker = (0, run.dashes) if run.dashes else "-", "_" if len(x) == 1 else ""
                panel.plot(_thinned(x), _thinned(y), linewidth=1.3, linestyle=dashes, marker=marker, **common)
        # One range for a whole row of charts, so that they can be read across.
        every = [value / unit for run in runs for curve in run.curves for value in curve[axis] or () if value > 0] or [
            1
        ]
        if axis == "world_steps":
            panel.set(xscale="log", xlim=(10 ** np.floor(np.log10(min(every))), max(every) * 1.3))
            panel.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
        else:
            panel.set(xlim=(0, max(every) * 1.03))
        panel.set(xlabel=AXIS_TITLES[axis], ylim=(-0.03, 1.03))
        panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        panel.grid(color="#e8e8e8")
        panel.spines[["top", "right"]].set_visible(False)
        text = StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]
