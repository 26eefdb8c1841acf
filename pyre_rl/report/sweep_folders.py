"""A sweep's folder, given as a policy, stands for its finished runs."""

import re
from collections.abc import Sequence
from pathlib import Path

from pyre_sim.errors import UsageError
from pyre_sim.paths import expanded
from rollout.output.display import say
from train.runs.folder import RunFolder

SWEEP_FILE = "sweep.json"


def _in_counting_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _runs_in(folder: Path) -> list[RunFolder]:
    runs = [RunFolder(path).recovered() for path in sorted(folder.glob("*/"), key=_in_counting_order)]
    return [run for run in runs if run.holds_a_run()]


def with_sweeps_expanded(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The policies, and a note on each run that is left out."""
    policies, notes = [], []
    for name in names:
        if not (expanded(name) / SWEEP_FILE).is_file():
            policies.append(name)
            continue
        runs = _runs_in(expanded(name))
        finished = [run for run in runs if run.record().get("finished")]
        if not finished:
            raise UsageError(f"the sweep in {name} has no finished run yet")
        policies += [str(run.path) for run in finished]
        notes += [f"{run.path} has not finished, and is left out." for run in runs if run not in finished]
    for note in notes:
        say(f"warning: {note}")
    return policies, notes
