"""Prints the table of docs/results.md from the folder that scripts/results filled."""

import json
import sys
from pathlib import Path

from rollout.cards import table
from rollout.display import rate_with_interval
from train.run_folder import RunFolder

HEADER = ["Policy", "Memory", "Continuation", "Decisions", "Episodes", "easy", "medium", "hard"]


def row(figures: Path) -> list[str]:
    name = figures.name.removesuffix(".eval.json")
    results = [json.loads(line) for line in figures.read_text(encoding="utf-8").splitlines()]
    first, run = results[0], RunFolder(figures.with_name(name))
    continuation = decisions = "-"
    if run.holds_a_run():
        decisions = f"{run.metrics()[-1]['decisions']:,}"
        continuation = run.config().fork.continuation if run.config().algorithm == "grpo" else "-"
    memory = first["prompt"]["memory"] if "prompt" in first else first.get("encoding", "-")
    label = name + " (privileged)" * first["privileged"]
    return [label, memory, continuation, decisions, f"{first['episodes']:,}", *map(rate_with_interval, results)]


if __name__ == "__main__":
    print(table(HEADER, [row(figures) for figures in sorted(Path(sys.argv[1]).glob("*.eval.json"))]))
