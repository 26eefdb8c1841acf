"""A module for each command, with `add_arguments` and `run`."""

from pyre_sim.packages import claim

claim("reward", "rollout", "train")
