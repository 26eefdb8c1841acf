"""The comparison as plain data: the JSON file, and all that the page is made from but its pictures."""

from collections.abc import Sequence
from importlib.metadata import version
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_rl.report.collecting import Collection
from pyre_sim.world import Ending, World
from rollout.evaluation.episodes import Played, figures
from rollout.evaluation.statistics import paired_difference, paired_mean_difference

FORMAT_VERSION = 1
EXAMPLE_RULE = "the first episode among those that split the policies most evenly into successes and failures"


def _policy(world: World, collection: Collection, played: Played, difficulties: Sequence[str]) -> dict[str, Any]:
    entrant, results = collection.entrant, {}
    for difficulty in difficulties:
        result = figures(world, played, difficulty)
        if any(held.unreadable is None for key, held in collection.held.items() if key.difficulty == difficulty):
            result["unreadable_share"] = None
        results[difficulty] = result | {
            "endings": [Ending(code).name.lower() for code in played.at(difficulty).endings]
        }
    return {
        "label": entrant.label,
        "policy": entrant.name,
        "identity": {key: value for key, value in entrant.source.policy.items() if key not in entrant.description},
        "description": entrant.description,
        "training": entrant.training,
        "reused_episodes": collection.reused,
        "results": results,
    }


def _pairs(
    labels: Sequence[str], difficulty: str, won: NDArray[np.bool_], grades: NDArray[np.float64]
) -> list[dict[str, Any]]:
    graded = not np.isnan(grades).any()
    return [
        {
            "difficulty": difficulty,
            "first": labels[first],
            "second": labels[second],
            **paired_difference(won[first], won[second]),
            "only_first": int((won[first] & ~won[second]).sum()),
            "only_second": int((won[second] & ~won[first]).sum()),
            **({"score": paired_mean_difference(grades[first], grades[second])} if graded else {}),
        }
        for first, second in combinations(range(len(labels)), 2)
    ]


def compare(
    world: World, collections: Sequence[Collection], difficulties: Sequence[str], seed: int, seeds: Sequence[int]
) -> dict[str, Any]:
    played = [collection.replayed() for collection in collections]
    labels = [collection.entrant.label for collection in collections]
    pairs, examples = [], {}
    for difficulty in difficulties:
        won = np.array([episodes.at(difficulty).endings == Ending.SUCCESS for episodes in played])
        pairs += _pairs(labels, difficulty, won, np.array([episodes.at(difficulty).grades for episodes in played]))
        examples[difficulty] = seeds[np.abs(2 * won.sum(axis=0) - len(won)).argmin()]
    return {
        "format_version": FORMAT_VERSION,
        "version": version("pyre-rl"),
        "world": world.name,
        "scenario": collections[0].entrant.source.scenario,
        "stream": "evaluation",
        "seed": seed,
        "episodes": len(seeds),
        "episode_seeds": list(seeds),
        "difficulties": list(difficulties),
        "policies": [_policy(world, *both, difficulties) for both in zip(collections, played, strict=True)],
        "pairs": pairs,
        "examples": {"rule": EXAMPLE_RULE, "seeds": examples},
    }
