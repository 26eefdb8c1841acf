"""A module for each command, with `add_arguments` and `run`."""

from pyre_sim.packages import SHARED_NAMES, claim

claim(*SHARED_NAMES)
