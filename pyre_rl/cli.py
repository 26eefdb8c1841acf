"""The `pyre-rl` command line."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib.metadata import version

from pyre_rl.commands import bench, compare, evaluate, export, play, probe, push, rollout, serve, sweep
from pyre_sim.errors import exit_on_mistake
from train import command as train_command

COMMANDS = {
    "train": (train_command, "train what a config says"),
    "sweep": (sweep, "train several settings with several seeds, and write one report"),
    "eval": (evaluate, "measure a policy on held-out episodes"),
    "play": (play, "play in the terminal, watch a policy, or replay actions"),
    "rollout": (rollout, "write an offline dataset"),
    "compare": (compare, "play policies on the same episodes, and write a report"),
    "probe": (probe, "test whether a policy reasons or matches phrases"),
    "export": (export, "merge an adapter into its base model, for serving"),
    "push": (push, "upload to the Hugging Face Hub"),
    "serve": (serve, "run the OpenEnv server and the viewer"),
    "bench": (bench, "time the simulator, the trainer or the server beside its peer"),
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(prog="pyre-rl", description="Teach a language model to act in simulated emergencies.")
    parser.add_argument("--version", action="version", version=version("pyre-rl"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, summary) in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=summary, description=summary))
    arguments = parser.parse_args(argv)
    try:
        with exit_on_mistake():
            COMMANDS[arguments.command][0].run(arguments)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
