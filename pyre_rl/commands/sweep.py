"""`pyre-rl sweep`."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pyre_rl.commands import options
from pyre_rl.sweep.folder import Failure, Run, SweepFolder
from pyre_rl.sweep.grid import DEFAULT_SEEDS, Base, make_grid
from pyre_rl.sweep.isolation import in_own_process
from pyre_rl.sweep.jobs import check_runs
from pyre_rl.sweep.report import ReportOptions, missing_runs, write_report
from pyre_rl.sweep.training import needs_training, train_share
from pyre_sim.errors import RunError, UsageError
from pyre_sim.paths import expanded
from pyre_sim.user_code import refuse_while_loading
from rollout.output.display import say
from train.config.loading import Override
from train.launch import DEFAULT_CONFIG, usual_config
from train.runs.signals import Interrupted


def add_arguments(parser: ArgumentParser) -> None:
    # Otherwise --seed 7 would ask for seven seeds.
    parser.allow_abbrev = False
    repeated: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    parser.add_argument("config", nargs="?", help=f"a YAML file or a shipped name (default: {DEFAULT_CONFIG})")
    parser.add_argument("--over", **repeated, metavar="KEY=A,B", help="a setting's values; several keys make a grid")
    parser.add_argument(
        "--seeds", type=options.positive, metavar="N", help=f"counted from the config's seed (default: {DEFAULT_SEEDS})"
    )
    parser.add_argument("--out", type=expanded, required=True, metavar="DIR", help="run again to go on, or to add runs")
    parser.add_argument("--world", help="a name or file.py:Class, in place of the config's; alone, it picks a config")
    parser.add_argument("--set", **repeated, metavar="KEY=VALUE", help="override settings in every run")
    parser.add_argument("--shard", type=options.shard, default=(0, 1), metavar="I/N", help="this job's share, from 0/N")
    parser.add_argument("--dry-run", action="store_true", help="check every config and list the runs; write nothing")
    report = parser.add_argument_group("for the report")
    report.add_argument("--episodes", type=options.positive, default=100, help="for each difficulty (default: 100)")
    report.add_argument("--difficulty", help="one or more, with commas (default: evaluation.difficulties)")


def _refuse_launcher() -> None:
    if "LOCAL_RANK" in os.environ or os.environ.get("WORLD_SIZE", "1") != "1":
        raise UsageError(
            "a sweep trains each run in one process, so it cannot run under 'accelerate launch' or torchrun. "
            "To use several GPUs, start it once for each, with CUDA_VISIBLE_DEVICES and --shard I/N"
        )


def _base(arguments: Namespace) -> Base:
    world: list[Override] = [] if arguments.world is None else [("world", arguments.world)]
    return Base(arguments.config or usual_config(arguments.world), [*arguments.set, *world])


def _state(run: Run, failures: Mapping[str, Failure]) -> str:
    if run.finished:
        return "finished"
    if run.name in failures:
        return "failed" if needs_training(run, failures) else "diverged"
    return "started" if run.folder.holds_a_run() else "new"


def _list_runs(runs: Sequence[Run], failures: Mapping[str, Failure]) -> None:
    width = max((len(str(run.folder.path)) for run in runs), default=0)
    for run in runs:
        print(f"{run.folder.path!s:{width}}  {_state(run, failures):8}  seed={run.seed}", *run.variant.settings)


def _conclude(folder: SweepFolder, runs: Sequence[Run], report: ReportOptions, share: Sequence[Run]) -> None:
    """Each job records its last run before it comes here, so the last to come finds every run settled."""
    failures = folder.record().failures
    finished = [run for run in runs if run.finished]
    if waiting := [run for run in runs if run not in finished and run.name not in failures]:
        print(
            f"{len(finished)} of {len(runs)} runs have finished, and {len(waiting)} are left to other jobs. "
            "The last to finish writes the report. If none is running, give the command again without --shard."
        )
    elif finished:
        variants = [run.variant_name for run in runs]
        finished.sort(key=lambda run: variants.index(run.variant_name))
        write_report(folder, finished, report, missing_runs(runs, failures))
    if failed := [run for run in (share if waiting else runs) if run.name in failures and run not in finished]:
        raise RunError(
            "\n  ".join([f"{len(failed)} of {len(runs)} runs failed:", *missing_runs(failed, failures)])
            + "\nThe same command tries them again, except those that diverged."
        )


def run(arguments: Namespace) -> None:
    refuse_while_loading("sweep")
    _refuse_launcher()
    grid, folder = make_grid(_base(arguments), arguments.over, arguments.seeds), SweepFolder(arguments.out)
    report = ReportOptions.of(arguments.episodes, arguments.difficulty, [variant.config for variant in grid.variants])
    index, shards = arguments.shard
    # A copy, since nothing is written until the checks have passed.
    earlier = folder.record()
    runs = folder.enrol(grid, earlier)
    if untrained := [run for run in runs if needs_training(run, earlier.failures)]:
        say("Checking the configs.")
        in_own_process(partial(check_runs, untrained, report, arguments.dry_run))
    if arguments.dry_run:
        _list_runs(runs[index::shards], earlier.failures)
        print(
            f"The checks passed, and nothing was written. {len(untrained)} of the {len(runs)} runs are left to train."
        )
        return
    with folder.editing() as record:
        runs = folder.enrol(grid, record)
    if others := {path.parent for path in folder.path.glob("*/run.json")} - {run.folder.path for run in runs}:
        say(f"warning: {folder.path} has {len(others)} runs that this command does not name. The report omits them.")
    share = runs[index::shards]
    try:
        train_share(folder, share, earlier.failures)
    except Interrupted as error:
        error.add_note("The same command goes on from here.")
        raise
    _conclude(folder, runs, report, share)
