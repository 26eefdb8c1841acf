"""Prints the transfer table of docs/worlds/buildings.md from the folders that scripts/results-transfer filled."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from worlds_table import gain

from rollout.output.cards import table
from rollout.output.display import rate_and_score

HEADER = ["World", "Fire-trained", "After more training", "Minutes", "Gain (paired)", "Untrained", "Random", "Explorer"]


def row(report: Mapping[str, Any]) -> list[str]:
    """The report lists the further-trained adapter, the fire-trained one and then the controls."""
    further, fire, *controls = (rate_and_score(policy["results"]["hard"]) for policy in report["policies"])
    labels = [policy["label"] for policy in report["policies"][:2]]
    [pair] = (pair for pair in report["pairs"] if [pair["first"], pair["second"]] == labels)
    gains = gain({key: pair[key] for key in ("difference", "ci95")})
    if "score" in pair:
        gains += f", score {gain(pair)}"
    minutes = report["policies"][0]["training"]["seconds"] / 60
    return [report["world"], fire, further, f"{minutes:.0f}", gains, *controls]


if __name__ == "__main__":
    reports = [json.loads(Path(folder, "report.json").read_text(encoding="utf-8")) for folder in sys.argv[1:]]
    print(table(HEADER, list(map(row, reports))))
