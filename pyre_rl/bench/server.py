"""Server speed with many sessions on loopback, beside the same steps in process. The two take turns."""

import asyncio
from contextlib import AsyncExitStack
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from openenv.core.generic_client import GenericEnvClient

from pyre_rl.server.child import child_server
from pyre_sim import load_world
from pyre_sim.errors import RunError
from pyre_sim.pyre.state import DIRECTIONS
from pyre_sim.world import World
from reward import Scorer

SESSIONS = 64
STEPS_PER_SESSION = 50
DIFFICULTY = "medium"


class Walk(NamedTuple):
    """What one session does in a round. An episode that ends starts again from the same seed."""

    seed: int
    directions: list[str]


def _walks(turn: int, steps: int) -> list[Walk]:
    directions = np.random.default_rng(turn).choice(DIRECTIONS, (SESSIONS, steps)).tolist()
    return [Walk(turn * SESSIONS + session, directions[session]) for session in range(SESSIONS)]


async def _over_websocket(client: GenericEnvClient, walk: Walk) -> list[str]:
    narratives, done = [], True
    for direction in walk.directions:
        if done:
            await client.reset(seed=walk.seed, difficulty=DIFFICULTY)
        result = await client.step({"action": "move", "direction": direction})
        narratives.append(result.observation["narrative"])
        done = result.done
    return narratives


def _in_process(world: World, walk: Walk) -> list[str]:
    scorer, row = Scorer(world), np.array([0])
    moves = {direction: np.array([world.parse_action(f"move({direction})")]) for direction in DIRECTIONS}
    narratives, done = [], True
    for direction in walk.directions:
        if done:
            episodes = world.reset([walk.seed], DIFFICULTY)
            episodes.observation(0)
        scorer(episodes.step(row, moves[direction]))
        observation = episodes.observation(0)
        narratives.append(observation["narrative"])
        done = observation["done"]
    return narratives


async def _round(clients: list[GenericEnvClient], world: World, walks: list[Walk]) -> tuple[float, float]:
    """The seconds that each side took."""
    start = perf_counter()
    served = await asyncio.gather(*map(_over_websocket, clients, walks))
    between = perf_counter()
    played = [_in_process(world, walk) for walk in walks]
    end = perf_counter()
    if served != played:
        raise RunError("the server's episodes differ from those played in process")
    return between - start, end - between


async def _rounds(url: str, rounds: int) -> list[tuple[float, float]]:
    world = load_world()
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(GenericEnvClient(url)) for _ in range(SESSIONS)]
        await _round(clients, world, _walks(0, 2))
        return [await _round(clients, world, _walks(turn, STEPS_PER_SESSION)) for turn in range(1, rounds + 1)]


def bench_serve(rounds: int) -> dict[str, Any]:
    with child_server() as url:
        seconds = np.sum(asyncio.run(_rounds(url, rounds)), axis=0)
    ours, peer = (rounds * SESSIONS * STEPS_PER_SESSION / seconds).tolist()
    return {
        "ours": ours,
        "peer": peer,
        "ratio": ours / peer,
        "unit": "steps a second, each scored and observed in full, resets included",
        "peer_name": "the same steps in process, one at a time",
        "difficulty": DIFFICULTY,
        "sessions": SESSIONS,
    }
