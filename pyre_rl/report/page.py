"""The comparison as one HTML file that needs nothing else."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pyre_rl.report.charts import AXIS_TITLES, MOST_POINTS, chart, runs_with_curves


def _points(share: float) -> str:
    return f"{share * 100:+.1f}".replace("-", "\N{MINUS SIGN}") if share else "0"


def _signed(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}".replace("-", "\N{MINUS SIGN}")


def _negated(gap: Mapping[str, Any]) -> dict[str, Any]:
    return {"difference": -gap["difference"], "ci95": [-limit for limit in reversed(gap["ci95"])]}


def _both_ways(report: Mapping[str, Any]) -> dict[tuple[str, str, str], dict[str, Any]]:
    cells = {}
    for pair in report["pairs"]:
        cells[pair["difficulty"], pair["first"], pair["second"]] = pair
        cells[pair["difficulty"], pair["second"], pair["first"]] = {
            **_negated(pair),
            **({"score": _negated(pair["score"])} if "score" in pair else {}),
            "only_first": pair["only_second"],
            "only_second": pair["only_first"],
        }
    return cells


def _gaps(training: Mapping[str, Any]) -> list[str]:
    """Why a run is missing from a chart, or what its curve leaves out."""
    kinds = {curve["kind"] for curve in training["curves"]}
    if not kinds:
        return ["logged no success rates, so it has no curve"]
    gaps = {
        "did not count world steps from its start, so it is not drawn against them": training["world_steps"] is None,
        "logged no training time, so it is not drawn against time": training["seconds"] is None,
        "logged no training episodes, so it has no line": "training" not in kinds,
        "logged no validation, so it has no dots": "validation" not in kinds,
        "started from an adapter, whose own training is not counted": training["adapter"],
    }
    return [gap for gap, applies in gaps.items() if applies]


def _most_telling(report: Mapping[str, Any]) -> int:
    """The page opens on the difficulty at which the policies disagree on the most episodes."""
    split = dict.fromkeys(report["difficulties"], 0)
    for pair in report["pairs"]:
        split[pair["difficulty"]] += pair["only_first"] + pair["only_second"]
    return report["difficulties"].index(max(split, key=split.__getitem__))


def render(report: Mapping[str, Any], films: Mapping[str, Any]) -> str:
    policies, runs = report["policies"], runs_with_curves(report["policies"])
    logged = {curve["difficulty"] for run in runs for curve in run.curves}
    # A curriculum's own stages are drawn too: a run may have trained on nothing else.
    charted = [name for name in report["difficulties"] if name in logged] + sorted(logged - {*report["difficulties"]})
    gaps: dict[str, list[str]] = {}
    for policy in policies:
        for gap in _gaps(policy["training"]) if policy["training"] else ():
            gaps.setdefault(gap, []).append(policy["label"])
    rubrics = [mean for policy in policies for at in policy["results"].values() for mean in at["rubrics"].values()]
    pages = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"points": _points, "signed": _signed, "percent": "{:.1%}".format, "thousands": "{:,.0f}".format}
    assets = files(__package__) / "assets"
    return pages.get_template("report.html").render(
        **report,
        cells=_both_ways(report),
        first_shown=_most_telling(report),
        runs=runs,
        charts={axis: {name: chart(runs, name, axis) for name in charted} for axis in AXIS_TITLES},
        most_points=MOST_POINTS,
        largest_rubric=max(map(abs, rubrics)) or 1,
        gaps=gaps,
        films=films,
        style=(assets / "report.css").read_text(encoding="utf-8"),
        script=(assets / "report.js").read_text(encoding="utf-8"),
    )
