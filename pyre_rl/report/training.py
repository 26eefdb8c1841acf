"""How a run was trained, and its learning curves, as far as its folder says."""

from collections.abc import Mapping, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.user_files import parse_mapping, read_text
from rollout.output.display import say
from train.runs.folder import RunFolder
from train.runs.logs import is_cut_short

AXES = {"world_steps": "world_steps", "seconds": "time/training"}
KINDS = {"training": "", "validation": "validation/"}
"""What each kind of curve puts before the measure, in a logged key."""
MEASURES = ("success", "score")

Row = Mapping[str, Any]


def _has(row: Row, key: str) -> bool:
    return isinstance(row.get(key), int | float) and isfinite(row[key])


def _rows(run: RunFolder) -> list[dict[str, Any]]:
    try:
        return run.metrics()
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {run.metrics_file}: {error}") from error


def _curves(rows: Sequence[Row], axes: Mapping[str, str]) -> list[dict[str, Any]]:
    curves, needed = [], ["step", *axes.values()]
    for key in dict.fromkeys(key for row in rows for key in row):
        for kind, prefix in KINDS.items():
            if key.startswith(f"{prefix}success/"):
                logged = [row for row in rows if _has(row, key) and all(_has(row, at) for at in needed)]
                curve: dict[str, Any] = {"kind": kind, "difficulty": key.removeprefix(f"{prefix}success/")}
                for measure in MEASURES:
                    name = f"{prefix}{measure}/{curve['difficulty']}"
                    curve[measure] = [row[name] for row in logged] if all(_has(row, name) for row in logged) else None
                curve["updates"] = [row["step"] for row in logged]
                curve |= {axis: [row[axes[axis]] for row in logged] if axis in axes else None for axis in AXES}
                curves += [curve] if logged else []
    return curves


def _method(config: Mapping[str, Any]) -> dict[str, Any]:
    """A resolved config may hold defaults that its algorithm never reads, and those are left out."""
    algorithm, fork = config.get("algorithm"), config.get("fork")
    model = config.get("model") if algorithm in ("grpo", "sft") else None
    forks = algorithm == "grpo" and config.get("grouping") not in ("episode", "gigpo")
    return {
        "algorithm": algorithm,
        "continuation": fork.get("continuation") if forks and isinstance(fork, dict) else None,
        "model": model,
        "adapter": config.get("adapter"),
        "dataset": config.get("dataset"),
    }


def read_training(folder: Path) -> dict[str, Any] | None:
    """None for a folder that is no run's. What a run did not log is None, never a guess."""
    run = RunFolder(folder)
    if not run.holds_a_run():
        return None
    finished = run.record().get("finished")
    # Read as plain data: the report needs a few keys, whichever algorithm or release wrote them.
    config, rows = parse_mapping(read_text(run.config_file), str(run.config_file)), _rows(run)
    updates = [row for row in rows if any(_has(row, key) for key in AXES.values())]
    # A count that begins at a resume leaves out all that came before it.
    axes = {axis: key for axis, key in AXES.items() if updates and _has(updates[0], key)}
    if cut_short := finished and is_cut_short(rows, run.saved_steps()):
        say(f"warning: {run.metrics_file} is damaged: it lacks the last update's row, so the run's cost is left out")

    def last(key: str) -> float | None:
        return None if cut_short else next((row[key] for row in reversed(rows) if _has(row, key)), None)

    return {
        **_method(config),
        "decisions": last("decisions"),
        **{axis: last(key) if axis in axes else None for axis, key in AXES.items()},
        "curves": _curves(rows, axes),
    }
