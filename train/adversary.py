"""A second learner, which places a start's hazard to defeat the policy, among placements that the oracle survives."""

from collections import deque
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from pyre_sim.placing import OWN_PLACEMENT, Placements, placed, split_placed
from rollout.seeds import hashed
from train.online_logistic import OnlineLogistic

ROLLING_EPISODES = 200
CANDIDATES_AT_ONCE = 1024
"""Each is a whole episode in memory."""


class Played(NamedTuple):
    seed: int
    name: str
    """The difficulty, with any placement."""
    success: bool


class Adversary:
    """It draws no random numbers, so its choices follow from the seeds and from what it has learnt."""

    def __init__(self, placements: Placements, share: float, count: int) -> None:
        self._placements = placements
        self._share = share
        self._count = count
        self._success = OnlineLogistic(placements.feature_count)
        self._counts = {"episodes": 0, "hopeless": 0}
        self._recent: dict[str, deque[float]] = {
            name: deque(maxlen=ROLLING_EPISODES) for name in ("success", "predicted_success", "success_elsewhere")
        }

    def _has_turn(self, seed: int) -> bool:
        return hashed("adversary", seed) < self._share * 2**63

    def place(self, seeds: Sequence[int], difficulties: Sequence[str]) -> list[str]:
        """The difficulties, with its placement in those of its share. A hopeless start keeps the world's own."""
        names, turns = list(difficulties), [index for index, seed in enumerate(seeds) if self._has_turn(seed)]
        at_once = max(1, CANDIDATES_AT_ONCE // self._count)
        for first in range(0, len(turns), at_once):
            some = turns[first : first + at_once]
            numbers = self._choose([seeds[index] for index in some], [names[index] for index in some])
            for index, number in zip(some, numbers, strict=True):
                names[index] = placed(names[index], number)
        return names

    def _choose(self, seeds: list[int], difficulties: list[str]) -> list[int]:
        features, survivable = self._placements.candidates(seeds, difficulties, self._count)
        # Before it has learnt anything, all tie. It then takes the first that is survivable, which is a random one.
        worst = np.where(survivable, self._success.logits(features), np.inf).argmin(axis=1)
        return np.where(survivable.any(axis=1), worst + 1, OWN_PLACEMENT).tolist()

    def learn(self, ended: Sequence[Played]) -> None:
        """Only from its own starts: the others may be ones that the oracle does not survive."""
        own = []
        for played in ended:
            if split_placed(played.name)[1] != OWN_PLACEMENT:
                own.append(played)
            elif self._has_turn(played.seed):
                self._counts["hopeless"] += 1
            else:
                self._recent["success_elsewhere"].append(played.success)
        if not own:
            return
        features = self._placements.features([played.seed for played in own], [played.name for played in own])
        for example, played in zip(features, own, strict=True):
            self._recent["predicted_success"].append(self._success.learn(example, played.success))
            self._recent["success"].append(played.success)
        self._counts["episodes"] += len(own)

    def figures(self) -> dict[str, float]:
        rolling = {name: fmean(recent) for name, recent in self._recent.items() if recent}
        return {f"adversary/{name}": figure for name, figure in {**self._counts, **rolling}.items()}

    def state(self) -> dict[str, Any]:
        recent = {name: list(values) for name, values in self._recent.items()}
        return {"model": self._success.state(), "counts": dict(self._counts), "recent": recent}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._success.restore(state["model"])
        self._counts = dict(state["counts"])
        self._recent = {name: deque(values, maxlen=ROLLING_EPISODES) for name, values in state["recent"].items()}
