"""A run's learning curves, as one picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from rollout.output import durable

GRPO_SHARES = (("flat_group_share", "flat groups"), ("unreadable_share", "unreadable answers"))
PPO_SHARES = (("clip_fraction", "clipped steps"), ("explained_variance", "variance of returns explained"))


def _series(rows: Sequence[Mapping[str, Any]], key: str) -> tuple[list[int], list[float]]:
    logged = [row for row in rows if row.get(key) is not None]
    return [row["step"] for row in logged], [row[key] for row in logged]


def draw_curves(rows: Sequence[Mapping[str, Any]], target: Path) -> None:
    keys = sorted({key for row in rows for key in row})
    figure = Figure(figsize=(11, 7), layout="constrained")
    success, reward, entropy, shares = panels = figure.subplots(2, 2, sharex=True).ravel()
    difficulties = sorted({key.rpartition("/")[2] for key in keys if "success/" in key})
    for index, name in enumerate(difficulties):
        success.plot(*_series(rows, f"success/{name}"), f"C{index}", label=name.replace("$", r"\$"))
        success.plot(*_series(rows, f"validation/success/{name}"), f"C{index}o")
        success.plot(*_series(rows, f"score/{name}"), f"C{index}--")
        success.plot(*_series(rows, f"validation/score/{name}"), f"C{index}x")
    graded = "\nDashes and crosses: the grader's score" if any("score/" in key for key in keys) else ""
    success.set(title=f"Success: last 30 training episodes (dots: validation){graded}", ylim=(-0.03, 1.03))
    reward.plot(*_series(rows, "reward"))
    ppo = "clip_fraction" in keys
    reward.set(title="Reward per step" if ppo else "Discounted return of the forks")
    entropy.plot(*_series(rows, "entropy"))
    entropy.set(title=f"Entropy of {'an action' if ppo else 'a token of an answer'} (nats)", xlabel="update")
    for key, label in PPO_SHARES if ppo else GRPO_SHARES:
        shares.plot(*_series(rows, key), label=label)
    shares.set(title="Shares", xlabel="update", ylim=(-0.03, 1.03))
    for panel in panels:
        panel.grid(alpha=0.3)
        if panel.get_legend_handles_labels()[0]:
            panel.legend()
    with durable.replacing(target) as staged:
        figure.savefig(staged, format="png", dpi=100)
