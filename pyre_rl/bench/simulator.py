"""Simulator speed on one core, beside Minigrid's. The two take turns, so a busy machine slows both."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np

from pyre_sim import UsageError, load_world
from pyre_sim.registry import DEFAULT_WORLD
from pyre_sim.world import World
from reward import Scorer
from rollout.policies.base import ScriptedPolicy

PEER = "MiniGrid-FourRooms-v0"
DIFFICULTY = "hard"
BATCH = 256
BATCH_STEPS_PER_ROUND = 800
PEER_STEPS_PER_ROUND = 2000


class Tally:
    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)
        self._counts: Counter[str] = Counter()

    @contextmanager
    def timing(self, what: str, count: int) -> Iterator[None]:
        start = perf_counter()
        yield
        self._seconds[what] += perf_counter() - start
        self._counts[what] += count

    def rate(self, what: str) -> float:
        return self._counts[what] / self._seconds[what]


def _our_round(world: World, tally: Tally, first_seed: int, steps: int) -> None:
    """A step is everything but text: the random policy's draw, the rules, sight, memory and all the scores."""
    scorer, policy, rows = Scorer(world), ScriptedPolicy(world, "random"), np.arange(BATCH)
    with tally.timing("resets", BATCH):
        episodes = world.reset(first_seed + rows, DIFFICULTY)
    next_seed = first_seed + BATCH
    for step in range(steps):
        with tally.timing("steps", BATCH):
            scorer(episodes.step(rows, policy.act(episodes, rows).actions))
        ended = np.flatnonzero(episodes.endings)
        with tally.timing("resets", len(ended)):
            episodes.put(ended, world.reset(next_seed + np.arange(len(ended)), DIFFICULTY))
        next_seed += len(ended)
        if step % 100 == 99:
            with tally.timing("forks", BATCH):
                episodes.fork(rows)
            for style in ("narrative", "brief"):
                with tally.timing(style, BATCH):
                    episodes.views(rows, style, "map")


def _peer_round(peer: Any, tally: Tally, seed: int) -> None:
    peer.reset(seed=seed)
    actions = np.random.default_rng(seed).integers(peer.action_space.n, size=PEER_STEPS_PER_ROUND).tolist()
    for action in actions:
        with tally.timing("peer", 1):
            _, _, terminated, truncated, _ = peer.step(action)
        if terminated or truncated:
            peer.reset()


def bench_sim(rounds: int, world_name: str = DEFAULT_WORLD) -> dict[str, Any]:
    try:
        import gymnasium
        import minigrid  # noqa: F401 (registers the peer)
    except ImportError as error:
        raise UsageError("this benchmark needs Minigrid: pip install minigrid, or install the 'bench' extra") from error
    world, peer, tally = load_world(world_name), gymnasium.make(PEER), Tally()
    world.require("forking", "bench sim")
    if DIFFICULTY not in world.difficulties or "random" not in world.scripted_policies:
        raise UsageError(f"bench sim needs the difficulty {DIFFICULTY!r} and a random policy, which {world.name} lacks")
    _our_round(world, Tally(), 0, 100)
    for turn in range(1, rounds + 1):
        _our_round(world, tally, turn * 10**6, BATCH_STEPS_PER_ROUND)
        _peer_round(peer, tally, turn)
    return {
        "ours": tally.rate("steps"),
        "peer": tally.rate("peer"),
        "ratio": tally.rate("steps") / tally.rate("peer"),
        "unit": "steps a second on one core, resets apart",
        "peer_name": PEER,
        "world": world.name,
        "difficulty": DIFFICULTY,
        "batch": BATCH,
        "resets_per_second": tally.rate("resets"),
        "forks_per_second": tally.rate("forks"),
        "narratives_per_second": tally.rate("narrative"),
        "briefs_per_second": tally.rate("brief"),
    }
