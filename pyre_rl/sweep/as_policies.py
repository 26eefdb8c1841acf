"""A sweep's folder, given as a policy, stands for its finished runs."""

import re
from collections.abc import Iterable, Sequence

from pyre_rl.sweep.folder import SweepFolder
from pyre_sim.errors import UsageError
from pyre_sim.paths import expanded
from rollout.output.display import say
from train.runs.folder import RunFolder


def _in_order(names: Iterable[str], variants: Sequence[str]) -> list[str]:
    """Variants come as `--over` gave them, and seeds as they count. Runs that were put there by hand come last."""

    def place(name: str) -> tuple[int, list[str]]:
        variant = name.rpartition("-seed")[0]
        counted = [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
        return variants.index(variant) if variant in variants else len(variants), counted

    return sorted(names, key=place)


def _runs_and_notes(folder: SweepFolder) -> tuple[list[str], list[str]]:
    record = folder.record()
    runs = {path.name: RunFolder(path).recovered() for path in folder.path.glob("*/")}
    begun = {name for name, run in runs.items() if run.holds_a_run()}
    finished, notes = [], []
    for name in _in_order(begun | record.failures.keys(), list(record.variants)):
        if name in begun and runs[name].record().get("finished"):
            finished.append(str(folder.path / name))
        elif name in record.failures:
            notes.append(f"{folder.path / name} failed, and is left out: {record.failures[name].reason}")
        else:
            notes.append(f"{folder.path / name} has not finished, and is left out.")
    return finished, notes


def with_sweeps_expanded(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The policies, and a note on each run that is left out."""
    policies, notes = [], []
    for name in names:
        if not (folder := SweepFolder(expanded(name))).record_file.is_file():
            policies.append(name)
            continue
        finished, left_out = _runs_and_notes(folder)
        if not finished:
            raise UsageError(f"the sweep in {name} has no finished run yet")
        policies += finished
        notes += left_out
    for note in notes:
        say(f"warning: {note}")
    return policies, notes
