"""`pyre-rl bench`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Any

from pyre_rl.bench.workloads import WORKLOADS
from pyre_rl.commands import options
from pyre_rl.server.extra import load_openenv
from pyre_sim.errors import UsageError
from pyre_sim.registry import DEFAULT_WORLD
from rollout.output.display import print_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("what", choices=("sim", "train", "overlap", "serve"))
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else")
    parser.add_argument(
        "--rounds", type=options.positive, help="turns that each side takes (sim, overlap: 10, others: 3)"
    )
    parser.add_argument("--world", help=f"sim: the world to time (default: {DEFAULT_WORLD})")
    parser.add_argument("--config", default="quickstart", help="train, overlap: the config (default: quickstart)")
    parser.add_argument("--workload", choices=WORKLOADS, help="train: the prompts and answers (default: the config's)")
    parser.add_argument(
        "--set", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="train, overlap: overrides"
    )


def _comparisons(arguments: Namespace) -> Iterable[dict[str, Any]]:
    """The figures against each peer."""
    if arguments.what == "sim":
        from pyre_rl.bench.simulator import bench_sim

        return [bench_sim(arguments.rounds or 10, arguments.world or DEFAULT_WORLD)]
    if arguments.world:
        raise UsageError("--world is for bench sim: the others time Pyre")
    if arguments.what == "serve":
        load_openenv()
        from pyre_rl.bench.server import bench_serve

        return [bench_serve(arguments.rounds or 3)]
    if arguments.what == "overlap":
        from pyre_rl.bench.overlap import bench_overlap

        return [bench_overlap(arguments.config, arguments.set, arguments.rounds or 10)]
    from pyre_rl.bench.training import bench_train

    return bench_train(arguments.config, arguments.set, arguments.workload, arguments.rounds or 3)


def run(arguments: Namespace) -> None:
    output = sys.stdout
    with options.json_lines() as emit:
        # Each is shown as it comes, so a peer that fails does not lose the figures before it.
        for figures in _comparisons(arguments):
            if arguments.json:
                emit(figures)
                continue
            rows = [[key, f"{cell:,.2f}" if isinstance(cell, float) else str(cell)] for key, cell in figures.items()]
            with redirect_stdout(output):
                print_table(f"pyre-rl bench {arguments.what}", ["figure", "value"], rows)
