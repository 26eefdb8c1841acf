"""How much the outcome term adds to Pyre's rubrics. `python scripts/outcome_effect.py CONFIG` prints a table.

Every legal action is scored with the config's forks and weights, along the explorer's validation episodes.
"""

import sys
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pyre_sim import load_world
from pyre_sim.world import World
from reward import Scorer
from rollout.forks import ForkSettings, fork_returns
from rollout.output.cards import table
from rollout.policies.base import ScriptedPolicy
from rollout.seeds import Stream, episode_seeds
from train.config.loading import load_config

EPISODES = 100
OUTCOME_WEIGHTS = (0.5, 2, 20)
ENDING_RUBRICS = (
    *("self_survive_bonus", "health_survival_bonus", "time_bonus"),
    *("self_death_penalty", "near_miss_bonus", "timeout_penalty"),
)
HEADER = [
    "Difficulty",
    "Decisions",
    "Outcome differs in the group",
    "Its correlation with the ending rubrics",
    *(f"Best action changes at weight {weight}" for weight in OUTCOME_WEIGHTS),
]


def groups(world: World, difficulty: str, scorer: Scorer, fork: ForkSettings) -> Iterator[NDArray[np.float64]]:
    """A decision's returns less their mean, with a row per action and a column per reward."""
    episodes = world.reset(episode_seeds(Stream.VALIDATION, 0, range(EPISODES)), difficulty)
    explorer = ScriptedPolicy(world, "explorer")
    while len(rows := episodes.running()):
        legal = [[action for _, action in view.choices] for view in episodes.views(rows, "brief", "map", True)]
        counts = list(map(len, legal))
        returns, _ = fork_returns(episodes, np.repeat(rows, counts), np.concatenate(legal), explorer, scorer, fork)
        yield from (group - group.mean(axis=0) for group in np.split(returns, np.cumsum(counts)[:-1]))
        episodes.step(rows, explorer.act(episodes, rows).actions)


def row(world: World, difficulty: str, scorer: Scorer, fork: ForkSettings) -> list[str]:
    scored, names = list(groups(world, difficulty, scorer, fork)), np.array(scorer.names)
    is_outcome = 1.0 * (names == "outcome")
    without, endings = scorer.weights * (1 - is_outcome), scorer.weights * np.isin(names, ENDING_RUBRICS)

    def changed(weight: float) -> float:
        weights = without + weight * is_outcome
        return np.mean([np.argmax(group @ weights) != np.argmax(group @ without) for group in scored])

    differs = np.mean([np.ptp(group @ is_outcome) > 1e-9 for group in scored])
    correlation = np.corrcoef(np.concatenate(scored) @ is_outcome, np.concatenate(scored) @ endings)[0, 1]
    changes = [f"{changed(weight):.1%}" for weight in OUTCOME_WEIGHTS]
    return [difficulty, f"{len(scored):,}", f"{differs:.0%}", f"{correlation:.3f}", *changes]


if __name__ == "__main__":
    config, pyre = load_config(sys.argv[1]), load_world()
    rewards = Scorer(pyre, config.reward.weights)
    print(table(HEADER, [row(pyre, difficulty, rewards, config.fork) for difficulty in pyre.reported_difficulties]))
