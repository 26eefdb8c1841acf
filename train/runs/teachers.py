"""Who taught a run: the policy that played its forks on, or whoever taught the adapter that it started from."""

from pathlib import Path

from train.config.schema import Config
from train.runs.folder import RunFolder, run_of

INHERITED = ", through its starting adapter"


def teacher_of(run: RunFolder) -> str | None:
    config, record = run.config(), run.record()
    if config.algorithm == "grpo":
        # The first release's records name no teacher.
        return record.get("teacher", config.fork.teacher)
    return "imitation" if config.algorithm == "sft" else None


def inherited_teacher(config: Config) -> str | None:
    if not config.adapter:
        return None
    start = run_of(Path(config.adapter))
    name = teacher_of(start) if start else "unknown"
    return name and name.removesuffix(INHERITED) + INHERITED
