"""The `train` command, shared by `pyre-rl train` and `python -m train`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from shlex import quote

from pyre_sim.errors import UsageError
from pyre_sim.registry import DEFAULT_WORLD, WORLDS, load_world
from rollout.output.display import print_table
from train.config.loading import find_config, load_config, shipped_configs
from train.config.schema import Config
from train.config.task import make_task
from train.runs.folder import RunFolder, read_json
from train.runs.model_card import comparison

DEFAULT_CONFIG, ANY_WORLD_CONFIG = "quickstart", "any-world"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", help=f"a YAML file or a shipped name (default: {DEFAULT_CONFIG})")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the run's folder (default: runs/, the config's name and any --world)"
    )
    parser.add_argument("--world", help="in place of the config's; with no config, the world's own is used")
    parser.add_argument("--set", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="override settings")
    parser.add_argument("--server", metavar="URL", help="for PPO: play the episodes in a running 'pyre-rl serve'")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="go on from the last whole checkpoint in DIR")
    existing.add_argument("--overwrite", action="store_true", help="replace the run in DIR")


def _usual_config(world: str | None) -> str | Path:
    name = DEFAULT_WORLD if world is None else world.strip().lower()
    if name == DEFAULT_WORLD:
        return DEFAULT_CONFIG
    return shipped_configs()[name if name in WORLDS and name in shipped_configs() else ANY_WORLD_CONFIG]


def _check_moved(config: Config, written_for: str) -> None:
    """A config can name rubrics, difficulties or an encoding that only its own world has."""
    world = load_world(config.world)
    if world.name == written_for:
        return
    try:
        make_task(config)
        if config.ppo.encoding:
            world.encoding(config.ppo.encoding)
    except UsageError as error:
        error.add_note(f"This config is for {written_for}. The configs any-world and any-world-ppo suit any world.")
        raise


def run(arguments: Namespace) -> None:
    name = arguments.config or _usual_config(arguments.world)
    in_world = [] if arguments.world is None else [f"world={json.dumps(arguments.world)}"]
    title = "-".join(dict.fromkeys(filter(None, [find_config(name).stem, (arguments.world or "").strip().lower()])))
    folder = RunFolder(arguments.out or Path("runs") / title)
    if arguments.resume and not arguments.config:
        if not folder.holds_a_run():
            raise UsageError(f"{folder.path} holds no run to resume. Name a config as well to start one there")
        name = folder.config_file
    config = load_config(name, [*arguments.set, *in_world])
    if arguments.server is not None and config.algorithm != "ppo":
        raise UsageError(f"--server is for PPO, and this config's algorithm is {config.algorithm}")
    if in_world:
        _check_moved(config, load_config(name, arguments.set).world)

    # Imported here, so that a mistake above is reported without waiting for torch.
    from train.runs.driver import run_training

    flags = {"resume": arguments.resume, "overwrite": arguments.overwrite, "server": arguments.server}
    if run_training(config, folder.path, **flags).rank == 0:
        print_summary(folder)


def print_summary(folder: RunFolder) -> None:
    results, last = read_json(folder.evaluation_file), folder.metrics()[-1]
    config = folder.config()
    trained = folder.trained(config)
    if "trained" in results:
        print_table(
            f"Success on {config.evaluation.episodes} held-out episodes each (95% interval)",
            *comparison(results),
        )
    policy = f"--policy {quote(str(folder.path))}" + (
        f" --scenario {quote(config.scenario)}" if config.scenario else ""
    )
    print(
        f"Trained on {last['decisions']} decisions in {last['time/training'] / 60:.1f} minutes.",
        f"Curves:  {folder.curves_file}",
        f"{trained.name.capitalize() + ':':8} {trained}",
        "Try next:",
        f"  pyre-rl play {policy}",
        f"  pyre-rl eval {policy} --episodes 300",
        sep="\n",
    )
