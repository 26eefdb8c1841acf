"""`python -m train`, which is what `accelerate launch -m train` runs on each rank."""

from argparse import ArgumentParser

from pyre_sim.errors import exit_on_mistake
from train import command

if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m train", description="Train what a config says.")
    command.add_arguments(parser)
    with exit_on_mistake():
        command.run(parser.parse_args())
