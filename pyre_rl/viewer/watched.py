"""A policy that browsers may watch."""

import asyncio
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

from fastapi import HTTPException

from pyre_rl.commands import options
from pyre_rl.viewer.limits import MOST_WAITING
from pyre_rl.viewer.live import History, Json, decided
from pyre_sim.errors import UsageError
from pyre_sim.paths import expanded
from pyre_sim.world import World
from train.runs.folder import run_of


class Watched:
    """It decides on a thread of its own: samplers take one caller at a time, and a slow one holds up nobody else."""

    def __init__(self, world: World, name: str, arguments: Namespace) -> None:
        self._world = world
        try:
            self._policy = options.chosen_policy(Namespace(**vars(arguments) | {"policy": name}), world)
        except UsageError as error:
            if run_of(expanded(name)) is None:
                raise
            hint = "To look at the run's curves and samples without its policy, give it as --replay."
            raise UsageError(f"{str(error).rstrip('.')}. {hint}") from error
        self._thread = ThreadPoolExecutor(1, "policy")
        self._waiting = 0
        described = self._policy.describe()
        decoding = described.get("decoding", {})
        # An endpoint's model says more than its address.
        self.listing = {"name": decoding.get("model", name), "policy": described}

    async def decide(self, history: History) -> Json:
        if self._waiting >= MOST_WAITING:
            raise HTTPException(429, f"this policy is busy with {MOST_WAITING} requests: try again shortly")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(decided, self._world, self._policy, history))
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._policy.close()
