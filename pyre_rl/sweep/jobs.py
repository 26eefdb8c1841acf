"""The work that a sweep gives to processes of their own. The sweep itself then holds no GPU and no environment."""

import os
from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from pyre_rl.sweep.folder import Run
from pyre_rl.sweep.grid import Variant, check_distinct, naming
from pyre_rl.sweep.report import ReportOptions
from train.config.task import Task
from train.launch import checked_task

LONGEST_WANDB_LABEL = 64


def check_runs(runs: Sequence[Run], options: ReportOptions, dry_run: bool) -> None:
    """The checks of `train`, on one run of each variant, and those of the report's options."""
    tasks: list[tuple[Run, Task]] = []
    for run in {run.variant_name: run for run in runs}.values():
        with naming(run.variant.settings):
            tasks.append((run, checked_task(run.config, None, None)))
    # Only now is it known what a default stands for.
    check_distinct([Variant(run.variant.settings, task.config) for run, task in tasks])
    options.check(tasks[0][1].world)

    # Imported here, so that a mistake above is reported without waiting for torch.
    from train.preflight.checks import check_run
    from train.preflight.dry_run import check_and_preview
    from train.runs.driver import make_learner

    for run, task in tasks:
        with naming(run.variant.settings):
            if dry_run:
                # These checks also pass on a login node, which lacks the GPU.
                with redirect_stdout(StringIO()):
                    check_and_preview(task, run.folder, resume=True, overwrite=False)
            else:
                check_run(make_learner(task), run.folder.holds_a_run())


def tracker_variables(run: Run, sweep_id: str) -> dict[str, str]:
    """The environment's, and not settings, so that the runs' configs differ only in what is swept."""
    sweep = run.folder.path.resolve().parent.name
    title = run.config.trainer.get("run_name") or os.environ.get("WANDB_NAME") or sweep
    own_tags = [setting.replace(",", ";")[:LONGEST_WANDB_LABEL] for setting in run.variant.settings]
    variables = {
        "WANDB_RUN_GROUP": os.environ.get("WANDB_RUN_GROUP") or f"{sweep[:LONGEST_WANDB_LABEL]}-{sweep_id}",
        # The end of a name is what makes it distinct.
        "WANDB_JOB_TYPE": os.environ.get("WANDB_JOB_TYPE") or run.variant_name[-LONGEST_WANDB_LABEL:],
        "WANDB_NAME": f"{title}/{run.name}",
        "WANDB_TAGS": ",".join(filter(None, [os.environ.get("WANDB_TAGS"), *own_tags, f"seed={run.seed}"])),
    }
    if logs := os.environ.get("TENSORBOARD_LOGGING_DIR"):
        variables["TENSORBOARD_LOGGING_DIR"] = str(Path(logs, run.name))
    return variables


def train_run(run: Run, sweep_id: str) -> None:
    from train.runs.driver import run_training

    os.environ.update(tracker_variables(run, sweep_id))
    config = run.config
    if config.trainer.get("run_name"):
        # Under one name, some trackers would take all the runs for one.
        config = config.model_copy(update={"trainer": config.trainer | {"run_name": None}})
    run_training(checked_task(config, None, None), run.folder.path, resume=True)
