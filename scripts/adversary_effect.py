"""How much the adversary lowers a fixed policy's success: `python scripts/adversary_effect.py POLICY ...`.

The adversary learns from the policy's episodes on training seeds, and is then frozen. The policy plays each held-out
start three ways: as the world draws it, as an adversary places it that has learnt nothing, and as this one places it.
Only starts that the oracle survives all three ways are counted, so the columns are paired.
"""

from argparse import ArgumentParser
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pyre_sim import Ending, load_world
from pyre_sim.placing import Placements, placements_of
from pyre_sim.world import World
from rollout import load_policy
from rollout.evaluation.statistics import paired_difference, wilson_interval
from rollout.output.cards import table
from rollout.policies.base import Policy
from rollout.seeds import Stream, episode_seeds
from train.adversary import Adversary, Played
from train.curriculum import CurriculumSettings

EPISODES_PER_ROUND = 100
HEADER = [
    *("Policy", "Difficulty", "Learnt from", "Starts counted"),
    *("Ordinary", "Adversary that learns nothing", "Adversary", "Minus ordinary", "Minus learning nothing"),
]


def successes(placements: Placements, policy: Policy, seeds: Sequence[int], names: Sequence[str]) -> NDArray[np.bool_]:
    episodes = placements.reset(seeds, names)
    while len(rows := episodes.running()):
        episodes.step(rows, policy.act(episodes, rows).actions)
    return episodes.endings == Ending.SUCCESS


def trained_adversary(placements: Placements, policy: Policy, difficulty: str, episodes: int, count: int) -> Adversary:
    adversary = Adversary(placements, 1.0, count)
    for first in range(0, episodes, EPISODES_PER_ROUND):
        seeds = episode_seeds(Stream.TRAINING, 0, range(first, min(episodes, first + EPISODES_PER_ROUND))).tolist()
        names = adversary.place(seeds, [difficulty] * len(seeds))
        adversary.learn(list(map(Played, seeds, names, successes(placements, policy, seeds, names).tolist())))
    return adversary


def outcomes(
    world: World, policy: Policy, difficulty: str, learnt_from: int, starts: int, count: int, stream: Stream
) -> list[NDArray[np.bool_]]:
    """The policy's successes on the counted starts: ordinary, against no learning, and against the adversary."""
    placements, oracle = placements_of(world, "this script"), load_policy("oracle", world)
    seeds, ordinary = episode_seeds(stream, 0, range(starts)).tolist(), [difficulty] * starts
    adversaries = (trained_adversary(placements, policy, difficulty, episodes, count) for episodes in (0, learnt_from))
    ways = [ordinary, *(adversary.place(seeds, ordinary) for adversary in adversaries)]
    counted = np.all([successes(placements, oracle, seeds, names) for names in ways], axis=0)
    return [successes(placements, policy, seeds, names)[counted] for names in ways]


def rate(won: NDArray[np.bool_]) -> str:
    low, high = wilson_interval(won.sum(), len(won))
    return f"{won.sum():,}: {won.mean():.1%} ({100 * low:.1f}-{100 * high:.1f})"


def gap(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> str:
    paired = paired_difference(first, second)
    low, high = paired["ci95"]
    return f"{100 * paired['difference']:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="+", metavar="POLICY")
    parser.add_argument("--difficulties", nargs="+", default=["hard", "extreme"])
    parser.add_argument("--learn", nargs="+", type=int, default=[5000], help="episodes that the adversary learns from")
    parser.add_argument("--starts", type=int, default=2000, help="held-out starts for each row")
    parser.add_argument("--placements", type=int, default=CurriculumSettings().placements)
    parser.add_argument("--validation", action="store_true", help="for tuning: a stream apart from the reported one")
    given, world, rows = parser.parse_args(), load_world(), []
    stream = Stream.VALIDATION if given.validation else Stream.EVALUATION
    for name in given.policies:
        policy = load_policy(name, world)
        for difficulty in given.difficulties:
            for episodes in given.learn:
                played = outcomes(world, policy, difficulty, episodes, given.starts, given.placements, stream)
                ordinary, unlearnt, learnt = played
                counts = f"{episodes:,}", f"{len(learnt):,} of {given.starts:,}"
                rows.append(
                    [name, difficulty, *counts, *map(rate, played), gap(learnt, ordinary), gap(learnt, unlearnt)]
                )
    print(table(HEADER, rows))


if __name__ == "__main__":
    main()
