"""The table and the curves of the three groupings, from the folder that scripts/results-conversations fills."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from rollout.evaluation.statistics import wilson_interval
from train.runs.folder import RunFolder

GROUPINGS = {"decision": "tab:blue", "gigpo": "tab:orange", "episode": "tab:green"}
DIFFICULTIES = ("medium", "hard")
SEEDS = range(3)


def cell(results: list[dict]) -> str:
    """The seeds' rates, and their pooled one."""
    episodes = sum(result["episodes"] for result in results)
    won = sum(round(result["success_rate"] * result["episodes"]) for result in results)
    low, high = wilson_interval(won, episodes)
    seeds = ", ".join(f"{100 * result['success_rate']:.0f}" for result in results)
    return f"**{won / episodes:.0%}** ({100 * low:.0f}-{100 * high:.0f}); by seed {seeds}"


folder = Path(sys.argv[1])
figure = Figure(figsize=(9, 3.4), layout="constrained")
plots = dict(zip(DIFFICULTIES, figure.subplots(1, 2, sharey=True), strict=True))
print(f"| Grouping | Decisions | Updates | Episodes played | {' | '.join(DIFFICULTIES)} |", "|---" * 6 + "|", sep="\n")
for grouping, colour in GROUPINGS.items():
    runs = [RunFolder(folder / f"{grouping}-{seed}").metrics() for seed in SEEDS]
    lines = (line for seed in SEEDS for line in (folder / f"{grouping}-{seed}.figures.json").read_text().splitlines())
    results = list(map(json.loads, lines))
    counts = [", ".join(str(rows[-1][key]) for rows in runs) for key in ("decisions", "step", "episodes")]
    cells = [cell([result for result in results if result["difficulty"] == name]) for name in DIFFICULTIES]
    print("|", " | ".join([f"`{grouping}`", *counts, *cells]), "|")
    for name, plot in plots.items():
        for seed, rows in enumerate(runs):
            points = [(row["decisions"], 100 * row[f"success/{name}"]) for row in rows if f"success/{name}" in row]
            plot.plot(*zip(*points, strict=True), color=colour, marker=".", ms=3, label=None if seed else grouping)
        plot.set(title=name, xlabel="decisions trained on", ylim=(-3, 103))
plots["medium"].set_ylabel("success of the last 30 training episodes, %")
plots["hard"].legend()
figure.savefig(folder / "groupings.png", dpi=100)
