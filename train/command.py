"""The `train` command, shared by `pyre-rl train` and `python -m train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from shlex import quote

from train.launch import DEFAULT_CONFIG, launch, print_results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", help=f"a YAML file or a shipped name (default: {DEFAULT_CONFIG})")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the run's folder (default: runs/, the config's name and any --world)"
    )
    parser.add_argument("--world", help="a name or file.py:Class, in place of the config's; alone, it picks a config")
    parser.add_argument("--set", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="override settings")
    parser.add_argument("--server", metavar="URL", help="for PPO: play the episodes in a running 'pyre-rl serve'")
    parser.add_argument("--dry-run", action="store_true", help="check and preview; load no weights, write nothing")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="go on from the last whole checkpoint in DIR")
    existing.add_argument("--overwrite", action="store_true", help="replace the run in DIR")


def run(arguments: Namespace) -> None:
    flags = {name: getattr(arguments, name) for name in ("resume", "overwrite", "server", "dry_run")}
    folder, main = launch(arguments.config or None, arguments.out, arguments.set, arguments.world, **flags)
    if arguments.dry_run or not main:
        return
    print_results(folder)
    config = folder.config()
    trained = folder.trained(config)
    policy = f"--policy {quote(str(folder.path))}"
    if config.scenario:
        policy += f" --scenario {quote(config.scenario)}"
    print(f"Curves:  {folder.curves_file}")
    if folder.samples_file.exists():
        print(f"Samples: {folder.samples_file}")
    print(
        f"{trained.name.capitalize() + ':':8} {trained}",
        "Try next:",
        f"  pyre-rl play {policy}",
        f"  pyre-rl eval {policy} --episodes 300",
        sep="\n",
    )
