"""The table and the curves of the three groupings, from the folder that scripts/results-conversations fills."""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rollout.evaluation.across_seeds import mean_over_seeds
from rollout.output.display import in_percent
from train.runs.folder import RunFolder

GROUPINGS = {"decision": "tab:blue", "gigpo": "tab:orange", "episode": "tab:green"}
SEEDS = range(3)


def cell(results: list[dict]) -> str:
    """The seeds' rates, and their mean with the interval that `compare` would give it."""
    # A rate's interval depends on how many episodes each seed won, and not on which.
    won = [np.arange(result["episodes"]) < round(result["success_rate"] * result["episodes"]) for result in results]
    group = mean_over_seeds(np.array(won, float), binary=True)
    seeds = ", ".join(in_percent(result["success_rate"]) for result in results)
    return f"**{in_percent(group['mean'])}%** ({'-'.join(map(in_percent, group['ci95']))}); by seed {seeds}"


def main(folder: Path) -> None:
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    plot = figure.subplots()
    print("| Grouping | Decisions | Updates | Episodes played | Success on `medium` |", "|---" * 5 + "|", sep="\n")
    for grouping, colour in GROUPINGS.items():
        runs = [RunFolder(folder / f"{grouping}-{seed}").metrics() for seed in SEEDS]
        results = [json.loads((folder / f"{grouping}-{seed}.figures.json").read_text()) for seed in SEEDS]
        counts = [", ".join(str(rows[-1][key]) for rows in runs) for key in ("decisions", "step", "episodes")]
        print("|", " | ".join([f"`{grouping}`", *counts, cell(results)]), "|")
        for seed, rows in enumerate(runs):
            known = [row for row in rows if "success/medium" in row]
            decisions, rates = [row["decisions"] for row in known], [100 * row["success/medium"] for row in known]
            plot.plot(decisions, rates, color=colour, marker=".", markersize=3, label=None if seed else grouping)
    plot.set(xlabel="decisions trained on", ylabel="success in training on medium, %", ylim=(-3, 103))
    figure.legend(loc="outside right upper")
    figure.savefig(folder / "groupings.png", dpi=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
