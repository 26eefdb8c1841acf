"""Worlds: their state, their rules, and what an agent perceives of them."""

from pyre_sim.errors import UsageError
from pyre_sim.registry import load_world
from pyre_sim.world import Ending

__all__ = ["Ending", "UsageError", "load_world"]
