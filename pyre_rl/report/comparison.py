"""The comparison as plain data: the JSON file, and all that the page is made from but its pictures."""

from collections.abc import Sequence
from importlib.metadata import version
from itertools import combinations
from typing import Any

import numpy as np

from pyre_rl.report.collecting import Collection
from pyre_rl.report.group_figures import group_figures
from pyre_rl.report.grouping import group_by_seed
from pyre_sim.errors import RunError
from pyre_sim.outside.settings import deciding
from pyre_sim.world import Ending, World
from rollout.evaluation.episodes import Played, figures
from rollout.evaluation.statistics import paired_difference, paired_mean_difference

FORMAT_VERSION = 1
EXAMPLE_RULE = "the first episode among those that split the policies most evenly into successes and failures"


def _policy(world: World, collection: Collection, played: Played, difficulties: Sequence[str]) -> dict[str, Any]:
    entrant, results = collection.entrant, {}
    for difficulty in difficulties:
        result = figures(world, played, difficulty)
        for key, held in collection.held.items():
            if key.difficulty == difficulty:
                result |= dict.fromkeys(held.unknown)
        here = played.at(difficulty)
        endings = zip(here.endings, here.failed, strict=True)
        results[difficulty] = result | {
            "endings": ["failed" if failed else Ending(code).name.lower() for code, failed in endings]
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


def _pair(first: Played, second: Played) -> dict[str, Any]:
    """On the episodes that neither lost to its environment."""
    both = ~(first.failed | second.failed)
    if not both.any():
        raise RunError("the environment failed so often that two policies have no episode in common")
    one, other = (played.endings[both] == Ending.SUCCESS for played in (first, second))
    graded = not np.isnan([first.grades, second.grades]).any()
    return {
        **paired_difference(one, other),
        "only_first": int((one & ~other).sum()),
        "only_second": int((other & ~one).sum()),
        **({"score": paired_mean_difference(first.grades[both], second.grades[both])} if graded else {}),
        **({} if both.all() else {"failed_episodes": int((~both).sum())}),
    }


def compare(
    world: World, collections: Sequence[Collection], difficulties: Sequence[str], seed: int, seeds: Sequence[int]
) -> dict[str, Any]:
    played = [collection.played() for collection in collections]
    labels = [collection.entrant.label for collection in collections]
    pairs, examples = [], {}
    for difficulty in difficulties:
        here = [episodes.at(difficulty) for episodes in played]
        for (first, one), (second, other) in combinations(zip(labels, here, strict=True), 2):
            pairs.append({"difficulty": difficulty, "first": first, "second": second, **_pair(one, other)})
        won = np.array([episodes.endings == Ending.SUCCESS for episodes in here])
        failed = np.any([episodes.failed for episodes in here], axis=0)
        examples[difficulty] = seeds[int(np.where(failed, np.inf, np.abs(2 * won.sum(axis=0) - len(won))).argmin())]
    policies = [_policy(world, *both, difficulties) for both in zip(collections, played, strict=True)]
    groups = group_by_seed([collection.entrant.member for collection in collections])
    return {
        "format_version": FORMAT_VERSION,
        "version": version("pyre-rl"),
        "world": world.name,
        "scenario": collections[0].entrant.source.scenario,
        **({} if world.replays else {"environment": deciding(world.environment)}),
        "stream": "evaluation",
        "seed": seed,
        "episodes": len(seeds),
        "episode_seeds": list(seeds),
        "difficulties": list(difficulties),
        "policies": policies,
        "pairs": pairs,
        **group_figures(groups, policies, played, difficulties),
        "examples": {"rule": EXAMPLE_RULE, "seeds": examples},
    }
