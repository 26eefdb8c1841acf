"""The table and the curves of the three groupings, from the folder that scripts/results-conversations fills."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from rollout.evaluation.statistics import wilson_interval
from train.runs.folder import RunFolder

GROUPINGS = {"decision": "tab:blue", "gigpo": "tab:orange", "episode": "tab:green"}
SEEDS = range(3)


def cell(results: list[dict]) -> str:
    """The seeds' rates, and their pooled one."""
    episodes = sum(result["episodes"] for result in results)
    won = sum(round(result["success_rate"] * result["episodes"]) for result in results)
    low, high = wilson_interval(won, episodes)
    seeds = ", ".join(f"{100 * result['success_rate']:.0f}" for result in results)
    return f"**{won / episodes:.0%}** ({100 * low:.0f}-{100 * high:.0f}); by seed {seeds}"


folder = Path(sys.argv[1])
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
