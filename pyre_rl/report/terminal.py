"""The report as the terminal shows it."""

from collections.abc import Mapping
from typing import Any

from pyre_rl.report.fitting import print_fitted
from pyre_rl.report.tables import members_of, seeds_text, uncounted_runs, what_intervals_cover
from rollout.output.display import in_percent, print_answer_notes, rate_and_score, rounded, with_sign

Report = Mapping[str, Any]


def _rows(report: Report, seeded: bool) -> list[list[str]]:
    rows = []
    for group in report["groups"]:
        label = group["label"] + seeds_text(group if seeded else {**group, "seeds": []})
        rows.append([label, *map(rate_and_score, group["results"].values())])
        if len(group["seeds"]) > 1:
            for seed, policy in zip(group["seeds"], members_of(report, group), strict=True):
                rows.append([f"  seed {seed}", *map(_alone, policy["results"].values())])
    return rows


def _alone(result: Mapping[str, Any]) -> str:
    score = f", score {rounded(result['mean_score'], 3)}" if "mean_score" in result else ""
    return f"{in_percent(result['success_rate'], 1)}%{score}"


def _gap(pair: Mapping[str, Any]) -> str:
    text = "{} ({}, {})".format(*(with_sign(in_percent(value, 1)) for value in (pair["difference"], *pair["ci95"])))
    if score := pair.get("score"):
        values = (score["difference"], *score["ci95"])
        text += ", score {} ({}, {})".format(*(with_sign(rounded(value, 3)) for value in values))
    return text


def _print_differences(report: Report) -> None:
    """The first group against each other. The page has every pair."""
    first = report["groups"][0]["label"]
    rows: dict[str, list[str]] = {}
    for pair in report["group_pairs"]:
        if pair["first"] == first:
            rows.setdefault(pair["second"], [pair["second"]]).append(_gap(pair))
    if rows:
        title = f"Success of {first} minus that of each other, in points (95%)"
        print_fitted(title, ["minus", *report["difficulties"]], [*rows.values()])


def print_report(report: Report) -> None:
    seeded = len(report["groups"]) < len(report["policies"])
    title = f"Success (95%) on the same {report['episodes']} evaluation episodes"
    print_fitted(title, ["policy", *report["difficulties"]], _rows(report, seeded))
    if seeded:
        _print_differences(report)
        print(what_intervals_cover(report))
    for note in uncounted_runs(report):
        print(note)
    for policy in report["policies"]:
        print_answer_notes(policy["results"], f"{policy['label']}: ")
