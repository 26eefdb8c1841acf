"""`pyre-rl rollout`."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from pyre_rl.commands import options
from pyre_sim import UsageError, load_world
from pyre_sim.errors import RunError
from pyre_sim.user_files import read_text, validated
from rollout.output.display import print_table, progress
from rollout.policies.loading import identify, open_world
from rollout.policies.text import NarratedPolicy, TextPolicy

if TYPE_CHECKING:
    from rollout.dataset.job import DatasetFolder, Job

FORK_OPTIONS = ("continuation", "horizon", "discount", "futures")
WORKERS_PER_SERVER = 4
EPISODES_WORTH_A_WORKER = 2000
"""A worker takes a second or two to start, in which one process would have played about this many."""


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise ArgumentTypeError(f"must be i/n with i from 0 to n-1, as in 0/4, not {text!r}")
    return int(index), int(count)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_episode_options(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="run again to finish a stopped job")
    parser.add_argument("--format", default="steps", help="steps (default), sft, preference or groups")
    parser.add_argument("--successful-only", action="store_true", help="keep the rows of successful episodes only")
    parser.add_argument("--workers", type=options.positive, help="default: the cores for a scripted policy, else 1")
    parser.add_argument("--shard", type=_shard, default=(0, 1), metavar="I/N", help="this machine's share, from 0/N")
    forks = parser.add_argument_group("for preference and groups", "The fork options mean what they do in a config.")
    forks.add_argument("--group-size", type=int, default=8, help="a model's answers to each decision (default: 8)")
    forks.add_argument("--min-margin", type=float, default=0.0, help="drop preferences no wider than this")
    for name in FORK_OPTIONS:
        forks.add_argument(f"--{name}")
    options.add_model_options(parser)


def _policy(arguments: Namespace) -> TextPolicy:
    return options.chosen_text_policy(
        arguments, open_world(options.chosen_world(arguments), arguments.scenario, arguments.server)
    )


def _job(arguments: Namespace, policy: TextPolicy | None) -> "Job":
    """Without a policy, a job that only proves the options sound."""
    from rollout.dataset.job import Job, part_size

    world = load_world(options.chosen_world(arguments), arguments.scenario)
    difficulties, described = options.chosen_difficulties(arguments, world), policy.describe() if policy else {}
    settings = {
        **{
            key: getattr(arguments, key)
            for key in ("format", "episodes", "seed", "successful_only", "group_size", "min_margin")
        },
        "world": world.name,
        "scenario": read_text(arguments.scenario) if arguments.scenario else None,
        "difficulties": difficulties,
        "episodes_a_part": part_size(arguments.episodes * len(difficulties)),
        "prompt": described.pop("prompt", {}),
        "policy": identify(arguments.policy, world) | described,
        "fork": {key: value for key in FORK_OPTIONS if (value := getattr(arguments, key)) is not None},
    }
    return validated(Job, settings, "rollout")


def _workers(arguments: Namespace, policy: TextPolicy, episodes: int) -> int:
    if arguments.workers:
        return arguments.workers
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if arguments.server:
        # A server plays on one core, and has few connections to give.
        cores = min(cores, WORKERS_PER_SERVER)
    return min(cores, episodes // EPISODES_WORTH_A_WORKER) if isinstance(policy, NarratedPolicy) else 1


def _write(arguments: Namespace, job: "Job", policy: TextPolicy, folder: "DatasetFolder", done: set[int]) -> None:
    from rollout.dataset.writer import write_in_workers, write_part

    index, shards = arguments.shard
    share = {part: len(job.episodes_of(part)) for part in job.parts[index::shards]}
    parts = [part for part in share if part not in done]
    left = sum(share[part] for part in parts)
    workers = min(_workers(arguments, policy, left), len(parts))
    with progress("Episodes", sum(share.values()), done=sum(share.values()) - left) as bar:
        if workers > 1:
            write_in_workers(job, partial(_policy, arguments), folder, parts, workers, bar.update)
        else:
            for part in parts:
                write_part(job, policy, folder, part, bar.update)


def run(arguments: Namespace) -> None:
    from rollout.dataset.card import FIGURES, figures, write_card
    from rollout.dataset.job import DatasetFolder

    folder = DatasetFolder(arguments.out)
    folder.check_usable()
    _job(arguments, None)
    with options.json_lines() as emit, closing(_policy(arguments)) as policy:
        engine = policy.describe().get("decoding", {}).get("sampler", "transformers")
        if (arguments.workers or 1) > 1 and engine != "transformers":
            raise UsageError(f"{engine} sampling already runs many requests at once: leave --workers out")
        folder.claim(_job(arguments, policy))
        job = folder.job()
        before, start = write_card(job, folder), perf_counter()
        try:
            _write(arguments, job, policy, folder, set(before))
        except RunError as error:
            error.add_note("The finished parts are kept. Run the same command again to go on.")
            raise
        finally:
            seconds, summaries = perf_counter() - start, write_card(job, folder)
    rows, old_rows = (sum(summary["rows"] for summary in parts.values()) for parts in (summaries, before))
    report: dict[str, Any] = {
        "out": str(folder.path),
        "format": job.format,
        "rows": rows,
        "episodes": sum(len(job.episodes_of(part)) for part in summaries),
        "complete": len(summaries) == len(job.parts),
        "rows_per_second": (rows - old_rows) / seconds,
    }
    if arguments.json:
        return emit(report)
    print_table(f"{folder.path}: {len(summaries)} of {len(job.parts)} parts", FIGURES, figures(job, summaries.values()))
    print(f"{rows:,} {job.format} rows; {rows - old_rows:,} written now, at {report['rows_per_second']:,.0f} a second.")
