"""`pyre-rl bench`."""

from argparse import ArgumentParser, Namespace

from pyre_rl.commands import options
from pyre_rl.server.extra import load_openenv
from rollout.output.display import print_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("what", choices=("sim", "train", "serve"))
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else")
    parser.add_argument("--rounds", type=options.positive, help="turns that each side takes (sim: 10, others: 3)")
    parser.add_argument("--config", default="quickstart", help="train: the config to time (default: quickstart)")
    parser.add_argument("--set", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="train: overrides")


def run(arguments: Namespace) -> None:
    with options.json_lines() as emit:
        if arguments.what == "sim":
            from pyre_rl.bench.simulator import bench_sim

            figures = bench_sim(arguments.rounds or 10)
        elif arguments.what == "serve":
            load_openenv()
            from pyre_rl.bench.server import bench_serve

            figures = bench_serve(arguments.rounds or 3)
        else:
            from pyre_rl.bench.training import bench_train

            figures = bench_train(arguments.config, arguments.set, arguments.rounds or 3)
        if arguments.json:
            return emit(figures)
    rows = [[key, f"{value:,.2f}" if isinstance(value, float) else str(value)] for key, value in figures.items()]
    print_table(f"pyre-rl bench {arguments.what}", ["figure", "value"], rows)
