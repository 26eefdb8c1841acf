"""The comparison as one HTML file that needs nothing else."""

from collections.abc import Mapping
from importlib.resources import files
from operator import getitem
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pyre_rl.report.charts import AXIS_TITLES, MOST_POINTS, chart, lines_of, panels_of
from pyre_rl.report.tables import members_of, what_intervals_cover
from rollout.output.display import in_percent, rounded, with_sign


def _points(share: float) -> str:
    return with_sign(in_percent(share, 1)).replace("-", "\N{MINUS SIGN}") if share else "0"


def _signed(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}".replace("-", "\N{MINUS SIGN}")


def _negated(gap: Mapping[str, Any]) -> dict[str, Any]:
    return {"difference": -gap["difference"], "ci95": [-limit for limit in reversed(gap["ci95"])]}


def _both_ways(report: Mapping[str, Any]) -> dict[tuple[str, str, str], dict[str, Any]]:
    cells = {}
    for pair in report["group_pairs"]:
        score = {"score": _negated(pair["score"])} if "score" in pair else {}
        cells[pair["difficulty"], pair["first"], pair["second"]] = pair
        cells[pair["difficulty"], pair["second"], pair["first"]] = _negated(pair) | score
    return cells


def _won_alone(report: Mapping[str, Any]) -> dict[tuple[str, str, str], int]:
    """The episodes in which the first policy succeeded and the second did not."""
    return {
        (pair["difficulty"], pair[one], pair[other]): pair[f"only_{one}"]
        for pair in report["pairs"]
        for one, other in (("first", "second"), ("second", "first"))
    }


def _missing_seeds(group: Mapping[str, Any]) -> list[str]:
    """A curriculum may never bring some seeds to a difficulty."""
    short = {curve["difficulty"] for curve in group["curves"] if len(curve["success"]) < len(group["seeds"])}
    return [f"only some seeds logged {name}, and its curve is theirs" for name in sorted(short)]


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
    policies, lines = report["policies"], lines_of(report["groups"])
    gaps: dict[str, list[str]] = {}
    for policy in policies:
        for gap in _gaps(policy["training"]) if policy["training"] else ():
            gaps.setdefault(gap, []).append(policy["label"])
    for group in report["groups"]:
        for gap in _missing_seeds(group):
            gaps.setdefault(gap, []).append(group["label"])
    charts = {
        axis: {panel: chart(lines, panel, axis) for panel in panels_of(lines, report["difficulties"], axis)}
        for axis in AXIS_TITLES
    }
    rubrics = [mean for policy in policies for at in policy["results"].values() for mean in at["rubrics"].values()]
    pages = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "points": _points,
        "signed": _signed,
        "thousands": "{:,.0f}".format,
        "limit": in_percent,
        "at": getitem,
    }
    pages.filters |= {"percent": lambda share: f"{in_percent(share, 1)}%", "grade": lambda grade: rounded(grade, 3)}
    assets = files(__package__) / "assets"
    return pages.get_template("report.html").render(
        **report,
        cells=_both_ways(report),
        first_shown=_most_telling(report),
        won_alone=_won_alone(report),
        members=[members_of(report, group) for group in report["groups"]],
        seeded=len(report["groups"]) < len(policies),
        coverage=what_intervals_cover(report),
        lines=lines,
        charts=charts,
        most_points=MOST_POINTS,
        largest_rubric=max(map(abs, rubrics)) or 1,
        gaps=gaps,
        films=films,
        style=(assets / "report.css").read_text(encoding="utf-8"),
        script=(assets / "report.js").read_text(encoding="utf-8"),
    )
