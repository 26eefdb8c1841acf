"""How well a model reads the sentences of `voices`.

`python scripts/voices_reading.py POLICY DECISIONS SPLIT ...` takes decisions of the explorer's at which a sentence
recommends one way and warns against another, and prints how often the model prefers the first. In every second episode
the verdicts are swapped, against the truth, so that nothing else in the prompt helps and chance is 50%.
"""

import json
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.pyre.state import DIRECTIONS
from pyre_sim.voices import sources
from pyre_sim.voices.world import VoicesEpisodes, VoicesWorld
from pyre_sim.world import Rows
from rollout import load_policy
from rollout.evaluation.statistics import wilson_interval
from rollout.policies.text import TextPolicy
from rollout.seeds import Stream, episode_seeds

STREAMS = {"training": Stream.DATASET, "validation": Stream.VALIDATION, "evaluation": Stream.EVALUATION}
STEPS_IN = 3


class HalfSwapped(VoicesEpisodes):
    def messages(self, rows: Rows) -> NDArray[Any]:
        told, swapped = super().messages(rows), np.asarray(rows) % 2 == 1
        told["verdicts"][swapped] = told["verdicts"][swapped, ::-1]
        return told


class HalfSwappedWorld(VoicesWorld):
    episodes_type = HalfSwapped


def contrasts(episodes: VoicesEpisodes) -> list[tuple[int, str, str]]:
    """The row, the recommended way and the other one, wherever both are open and the source is a trusty one."""
    rows, found = episodes.running(), []
    for row, told, view in zip(rows, episodes.messages(rows), episodes.views(rows, "lean", "none"), strict=True):
        right = told["verdicts"] == sources.RIGHT
        if told["source"] in (sources.SIGN, sources.CALM_PERSON) and told["ways"].min() >= 0 and right.sum() == 1:
            good, bad = DIRECTIONS[told["ways"][right][0]], DIRECTIONS[told["ways"][~right][0]]
            if {good, bad} <= dict(view.choices).keys():
                found.append((row, good, bad))
    return found


def read_correctly(world: VoicesWorld, policy: TextPolicy, stream: Stream, count: int) -> int:
    episodes = world.reset(episode_seeds(stream, 0, range(10 * count)), "hard")
    assert isinstance(episodes, VoicesEpisodes)
    for _ in range(STEPS_IN):
        rows = episodes.running()
        episodes.step(rows, episodes.scripted("explorer", rows))
    rows, goods, bads = zip(*contrasts(episodes)[:count], strict=True)
    assert len(rows) == count, "too few of the episodes had such a sentence"
    menus = [dict(view.choices) for view in episodes.views(np.array(rows), "lean", "none")]
    chances = policy.act(episodes, np.array(rows)).probabilities
    return sum(
        chance[menu[good]] > chance[menu[bad]]
        for chance, menu, good, bad in zip(chances, menus, goods, bads, strict=True)
    )


if __name__ == "__main__":
    name, count, splits = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
    world = HalfSwappedWorld()
    policy = load_policy(name, world, prompt={"style": "lean"})
    assert isinstance(policy, TextPolicy), "only a model reads"
    for split in splits:
        correct = read_correctly(world, policy, STREAMS[split], count)
        figures = {"wording": split, "decisions": count, "share": correct / count}
        print(json.dumps(figures | {"interval": wilson_interval(correct, count)}), flush=True)
