"""`pyre-rl rollout`."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from pyre_rl.commands import options
from pyre_sim import UsageError
from pyre_sim.limits import MAX_WORKERS, check_limit
from pyre_sim.paths import expanded
from rollout.output.display import print_answer_notes, print_table, progress
from rollout.policies.loading import identify
from rollout.policies.text import NarratedPolicy, TextPolicy

if TYPE_CHECKING:
    from pyre_rl.dataset_request import DatasetRequest
    from rollout.dataset.job import DatasetFolder, Job
    from rollout.dataset.writer import Player

JOB_OPTIONS = ("format", "episodes", "seed", "successful_only", "group_size", "min_margin")
FORK_OPTIONS = ("continuation", "horizon", "discount", "futures")
WORKERS_PER_SERVER = 4
EPISODES_WORTH_A_WORKER = 2000
"""A worker takes a second or two to start, in which one process would have played about this many."""


def add_arguments(parser: ArgumentParser) -> None:
    options.add_episode_options(parser)
    parser.add_argument("--out", type=expanded, required=True, metavar="DIR", help="run again to finish a stopped job")
    parser.add_argument("--format", default="steps", help="steps (default), sft, preference or groups")
    parser.add_argument("--successful-only", action="store_true", help="keep the rows of successful episodes only")
    parser.add_argument("--workers", type=options.positive, help="default: the cores for a scripted policy, else 1")
    parser.add_argument(
        "--shard", type=options.shard, default=(0, 1), metavar="I/N", help="this machine's share, from 0/N"
    )
    forks = parser.add_argument_group("for preference and groups", "A run is scored with its own reward and forks.")
    forks.add_argument("--reward", metavar="CONFIG", help="score with the reward of this config or run instead")
    forks.add_argument(
        "--set", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="override reward.* and fork.*"
    )
    forks.add_argument("--group-size", type=int, default=8, help="a model's answers to each decision (default: 8)")
    forks.add_argument("--min-margin", type=float, default=0.0, help="drop preferences no wider than this")
    for name in FORK_OPTIONS:
        forks.add_argument(f"--{name}", help=f"as fork.{name} in a config")
    options.add_model_options(parser)


def _policy(arguments: Namespace) -> TextPolicy:
    return options.chosen_text_policy(arguments, options.opened_world(arguments, arguments.server))


def _request(arguments: Namespace) -> "DatasetRequest":
    # Imported here, so that the other commands start without Arrow.
    from pyre_rl.dataset_request import DatasetRequest
    from rollout.dataset.job import DatasetFolder

    world = options.opened_world(arguments)
    settings = {key: getattr(arguments, key) for key in JOB_OPTIONS}
    return DatasetRequest(
        DatasetFolder(arguments.out),
        world,
        arguments.scenario,
        arguments.policy,
        settings | {"difficulties": options.chosen_difficulties(arguments, world)},
        {key: value for key in FORK_OPTIONS if (value := getattr(arguments, key)) is not None},
        arguments.reward,
        arguments.set,
    )


def _workers_player(arguments: Namespace) -> "Player":
    return _request(arguments).player(_policy(arguments))


def _workers(arguments: Namespace, policy: TextPolicy, episodes: int) -> int:
    if arguments.workers:
        return arguments.workers
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if arguments.server:
        # A server plays on one core, and has few connections to give.
        cores = min(cores, WORKERS_PER_SERVER)
    return min(cores, episodes // EPISODES_WORTH_A_WORKER) if isinstance(policy, NarratedPolicy) else 1


def _write(arguments: Namespace, player: "Player", folder: "DatasetFolder", job: "Job", done: set[int]) -> None:
    from rollout.dataset.writer import batches, write_batch, write_in_workers

    index, shards = arguments.shard
    share = {part: len(job.episodes_of(part)) for part in job.parts[index::shards]}
    parts = [part for part in share if part not in done]
    left = sum(share[part] for part in parts)
    workers = min(_workers(arguments, player.policy, left), len(parts))
    batched = batches(job, player, parts, workers)
    with progress("Episodes", sum(share.values()), done=sum(share.values()) - left) as bar:
        if workers > 1:
            write_in_workers(job, partial(_workers_player, arguments), folder, batched, workers, bar.update)
        else:
            for batch in batched:
                write_batch(job, player, folder, batch, bar.update)


def run(arguments: Namespace) -> None:
    from rollout.dataset.card import FIGURES, figures

    check_limit(arguments.workers or 1, MAX_WORKERS, "workers")
    with options.json_lines() as emit:
        request = _request(arguments)
        request.check()
        with closing(_policy(arguments)) as policy:
            engine = policy.describe().get("decoding", {}).get("sampler", "transformers")
            if (arguments.workers or 1) > 1 and engine != "transformers":
                raise UsageError(f"{engine} sampling already runs many requests at once: leave --workers out")
            player, folder = request.player(policy), request.folder
            identity = identify(arguments.policy, request.world)
            report = request.write(player, identity, partial(_write, arguments, player, folder))
    if arguments.json:
        return emit(report)
    job = folder.job()
    summaries = folder.summaries(job)
    print_table(f"{folder.path}: {len(summaries)} of {len(job.parts)} parts", FIGURES, figures(job, summaries.values()))
    print(
        f"{report['rows']:,} {job.format} rows; {report['new_rows']:,} written now, "
        f"at {report['rows_per_second']:,.0f} per second."
    )
    print_answer_notes({job.format: report})
