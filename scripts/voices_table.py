"""Prints the table of docs/worlds/voices.md from the episodes that scripts/results-voices saved."""

import sys
from pathlib import Path

import numpy as np
from controls import Control, word_count

from pyre_sim import load_world
from pyre_sim.world import Ending
from rollout.evaluation.episodes import play_out
from rollout.evaluation.saved_episodes import read_episodes
from rollout.evaluation.statistics import paired_difference, wilson_interval
from rollout.output.cards import table

READER = "voices"


def successes_by_seed(path: Path) -> dict[int, bool]:
    return {episode.seed: episode.ending == "success" for _, episode in read_episodes(path)}


def cells(name: str, own: np.ndarray, readers: np.ndarray) -> list[str]:
    low, high = wilson_interval(own.sum(), len(own))
    pair = paired_difference(readers, own)
    lead = "{:+.1f} ({:.1f} to {:.1f})".format(*(100 * value for value in (pair["difference"], *pair["ci95"])))
    return [name, f"{own.mean():.1%} ({100 * low:.0f}-{100 * high:.0f})", "" if name == READER else lead]


if __name__ == "__main__":
    saved = {path.stem: successes_by_seed(path) for path in Path(sys.argv[1]).glob("*.jsonl")}
    seeds, world = np.array(list(saved[READER])), load_world("voices")
    successes = {name: np.array([by_seed[seed] for seed in seeds]) for name, by_seed in saved.items()}
    counted = play_out(world, Control(world, word_count, "lean", "map"), ["hard"], seeds)
    successes["word-count"] = counted.endings == Ending.SUCCESS
    names = sorted(successes, key=lambda name: -successes[name].mean())
    header = ["Row", f"hard, {len(seeds)} episodes", f"{READER} leads by, in points"]
    print(table(header, [cells(name, successes[name], successes[READER]) for name in names]))
