"""Prints the table of docs/results.md from the folder that scripts/results filled."""

import json
import sys
from pathlib import Path

from rollout.output.cards import table
from rollout.output.display import rate_with_interval
from train.runs.folder import RunFolder
from train.runs.teachers import teacher_of

HEADER = ["Policy", "Memory", "Continuation", "Decisions", "World steps", "Episodes per cell", "easy", "medium", "hard"]


def training(run: RunFolder) -> list[str]:
    if not run.holds_a_run():
        return ["-"] * 3
    config, last = run.config(), run.metrics()[-1]
    counts = [f"{last[key]:,}" if key in last else "-" for key in ("decisions", "world_steps")]
    continuation = f"{teacher} (teacher)" if (teacher := teacher_of(run)) else config.fork.continuation
    return [continuation if config.algorithm == "grpo" else "-", *counts]


def row(figures: Path) -> list[str]:
    name = figures.name.removesuffix(".eval.json")
    results = [json.loads(line) for line in figures.read_text(encoding="utf-8").splitlines()]
    first = results[0]
    return [
        f"{name} (privileged)" if first["privileged"] else name,
        first["prompt"]["memory"] if "prompt" in first else first.get("encoding", "-"),
        *training(RunFolder(figures.with_name(name))),
        f"{first['episodes']:,}",
        *map(rate_with_interval, results),
    ]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print(table(HEADER, [row(figures) for figures in sorted(folder.glob("*.eval.json"))]))
