"""The sweep's one report, which is `compare`'s."""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.metadata import version
from typing import NamedTuple

from pyre_rl.commands.compare import report_on
from pyre_rl.report.terminal import print_report
from pyre_rl.sweep.folder import Failure, Run, SweepFolder
from pyre_sim.errors import one_of
from pyre_sim.limits import MAX_EPISODES, check_limit
from pyre_sim.world import World
from rollout.output import durable
from train.config.schema import Config
from train.runs.folder import read_json


class ReportOptions(NamedTuple):
    episodes: int
    difficulties: list[str]
    """Empty for those that `compare` chooses."""

    @classmethod
    def of(cls, episodes: int, difficulty: str | None, configs: Sequence[Config]) -> "ReportOptions":
        """Unless `difficulty` is given, every run plays each difficulty that any config names for its evaluation."""
        check_limit(episodes, MAX_EPISODES, "episodes")
        if difficulty is not None:
            return cls(episodes, difficulty.strip(", ").split(","))
        named = [name for config in configs for name in config.evaluation.difficulties or ()]
        return cls(episodes, list(dict.fromkeys(named)))

    def check(self, world: World) -> None:
        """What would stop the report, after all the training."""
        if world.replays:
            world.require("pictures", "a sweep's report")
        for name in self.difficulties:
            one_of(name, world.difficulties, "difficulty")


def missing_runs(runs: Sequence[Run], failures: Mapping[str, Failure]) -> list[str]:
    """A sentence on each run that failed."""
    return [
        f"{run.name} is missing: {failures[run.name].reason}"
        for run in runs
        if run.name in failures and not run.finished
    ]


def _runs_own_code(config: Config) -> bool:
    loading = config.trainer.get("model_init_kwargs") or {}
    return loading.get("trust_remote_code", config.trainer.get("trust_remote_code")) is True


def _flags(runs: Sequence[Run], options: ReportOptions) -> list[str]:
    flags = [f"--episodes={options.episodes}"]
    if options.difficulties:
        flags.append(f"--difficulty={','.join(options.difficulties)}")
    if scenario := runs[0].config.scenario:
        flags.append(f"--scenario={scenario}")
    if any(_runs_own_code(run.config) for run in runs):
        flags.append("--trust-remote-code")
    return flags


def write_report(folder: SweepFolder, finished: Sequence[Run], options: ReportOptions, notes: Sequence[str]) -> None:
    """Prints its table too. A report that is up to date, as when another job has just written it, stays as it is."""
    flags = _flags(finished, options)
    weights = [(run.name, run.folder.record().get("trained_files")) for run in finished]
    digest = sha256(json.dumps([version("pyre-rl"), flags, notes, weights]).encode()).hexdigest()
    page, figures = folder.report_file, folder.report_file.with_suffix(".json")
    with durable.claimed(folder.episodes, wait=True):
        if folder.record().reported == digest and page.is_file() and figures.is_file():
            print_report(read_json(figures))
            print(f"{page} is up to date.")
            return
        with folder.editing() as record:
            record.reported = None
        report_on([run.folder.path for run in finished], page, [*flags, f"--keep={folder.episodes}"], notes)
        with folder.editing() as record:
            record.reported = digest
