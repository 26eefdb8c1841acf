"""Train a language model to act in a text world, with GRPO. docs/python.md describes these names."""

from typing import TYPE_CHECKING, Any

from pyre_rl import rewards
from pyre_rl.api import evaluate, load_policy, train, write_dataset
from pyre_rl.run import Run
from pyre_sim.errors import UsageError
from pyre_sim.packages import claim as _claim
from pyre_sim.registry import load_world, register_world
from pyre_sim.simple_world import SimpleWorld
from pyre_sim.world import Ending, Episodes, View

if TYPE_CHECKING:
    from rollout.policies.base import Policy, Turn

__all__ = [
    "Ending",
    "Episodes",
    "Policy",
    "Run",
    "SimpleWorld",
    "Turn",
    "UsageError",
    "View",
    "evaluate",
    "load_policy",
    "load_world",
    "register_world",
    "rewards",
    "train",
    "write_dataset",
]


def __getattr__(name: str) -> Any:
    """These two are imported on first use, which leaves a user's own `rollout.py` importable until then."""
    if name not in ("Policy", "Turn"):
        raise AttributeError(f"module 'pyre_rl' has no attribute {name!r}")
    _claim("rollout")
    from rollout.policies import base

    return getattr(base, name)
