"""Prints a table of docs/results.md for each folder that scripts/results-worlds filled."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rollout.output.cards import table
from rollout.output.display import rate_and_score

UNTRAINED = "untrained"


def gain(pair: Mapping[str, Any]) -> str:
    """The paired difference in grade if the world has a grader, and otherwise in points of success."""
    measure, scale, digits = (pair["score"], 1, 3) if "score" in pair else (pair, 100, 0)
    difference, low, high = (scale * value for value in (measure["difference"], *measure["ci95"]))
    return f"{difference:+.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def rows(report: Mapping[str, Any]) -> list[list[str]]:
    """The report lists the adapters, then their base model, then any others."""
    labels = [policy["label"] for policy in report["policies"]]
    base = next(policy["label"] for policy in report["policies"] if not policy["training"])
    results = [
        [UNTRAINED if label == base else label, *map(rate_and_score, policy["results"].values())]
        for label, policy in zip(labels, report["policies"], strict=True)
    ]
    over_base = [pair for pair in report["pairs"] if pair["second"] == base]
    gains = [
        [f"{label} minus {UNTRAINED}", *(gain(pair) for pair in over_base if pair["first"] == label)]
        for label in labels[: labels.index(base)]
    ]
    return gains + results


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        report = json.loads((folder / "report.json").read_text(encoding="utf-8"))
        control = map(json.loads, (folder / "word-count.json").read_text(encoding="utf-8").splitlines())
        header = [report["world"], *report["difficulties"]]
        print(table(header, [*rows(report), ["word-count", *map(rate_and_score, control)]]), end="\n\n")
