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
    figure = Figure(figsize=(11, 7))
    # Fixed margins, since a layout engine would draw everything several times.
    figure.subplots_adjust(left=0.06, right=0.985, bottom=0.075, top=0.92, wspace=0.14, hspace=0.16)
    success, reward, entropy, shares = panels = figure.subplots(2, 2, sharex=True).ravel()
    difficulties = sorted({key.rpartition("/")[2] for key in keys if "success/" in key})
    graded = [name for name in difficulties if {f"score/{name}", f"validation/score/{name}"} & {*keys}]
    for index, name in enumerate(difficulties):
        measure = "score" if name in graded else "success"
        # In a mix, some members have no grader.
        label = f"{name} (success)" if graded and name not in graded else name
        success.plot(*_series(rows, f"{measure}/{name}"), f"C{index}", label=label.replace("$", r"\$"))
        success.plot(*_series(rows, f"validation/{measure}/{name}"), f"C{index}o")
        if name in graded:
            success.plot(*_series(rows, f"success/{name}"), f"C{index}--", alpha=0.4)
            success.plot(*_series(rows, f"validation/success/{name}"), f"C{index}x", alpha=0.4)
    title = "{}: last 30 training episodes (dots: validation){}"
    title = title.format("Grade", "\nDashes and crosses: success") if graded else title.format("Success", "")
    success.set(title=title, ylim=(-0.03, 1.03))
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
