"""The first fires of a burning building, behind the placement interface."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pyre_sim.placing import Candidates, Placements, split_placed
from pyre_sim.pyre.adversary.kernels import HORIZONS, RINGS, THREATS, TIMES, forecast_all, relight_all
from pyre_sim.pyre.scripted import ORACLE, act_all
from pyre_sim.pyre.state import FACTS
from pyre_sim.pyre.step import SUCCESS, step_all

if TYPE_CHECKING:
    from pyre_sim.pyre.world import PyreEpisodes, PyreWorld

KNOTS = np.array([-10, 0, 5, 10, 20, 40, 80])
"""A time is given as how far it has come from each of these to the next, so a linear model can fit any curve of it."""


class FirePlacements(Placements):
    feature_count = len(TIMES) * (len(KNOTS) - 1) + 2 * (len(RINGS) + 1) * len(HORIZONS)

    def __init__(self, world: "PyreWorld") -> None:
        self._world = world

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> "PyreEpisodes":
        parts = [split_placed(name) for name in np.broadcast_to(difficulty, len(seeds)).tolist()]
        episodes = self._world.reset(seeds, [unplaced for unplaced, _ in parts])
        self._relight(episodes, np.array([number for _, number in parts], np.int64))
        return episodes

    def candidates(self, seeds: Sequence[int], difficulties: Sequence[str], count: int) -> Candidates:
        episodes = self._world.reset(seeds, difficulties).fork(np.repeat(np.arange(len(seeds)), count))
        self._relight(episodes, np.tile(np.arange(1, count + 1), len(seeds)))
        features = self._features(episodes).reshape(len(seeds), count, self.feature_count)
        return Candidates(features, _oracle_survives(episodes).reshape(len(seeds), count))

    def features(self, seeds: Sequence[int], names: Sequence[str]) -> NDArray[np.float64]:
        return self._features(self.reset(seeds, names))

    def _relight(self, episodes: "PyreEpisodes", numbers: NDArray[np.int64]) -> None:
        relight_all(episodes.states, episodes.scratch, numbers, self._world.layouts)

    def _features(self, episodes: "PyreEpisodes") -> NDArray[np.float64]:
        threats, grids = np.zeros(len(episodes), THREATS), (2, self._world.capacity)
        forecast_all(episodes.states, episodes.scratch, np.empty(grids, np.int16), np.empty(grids, np.float32), threats)
        ramps = [((threats[name][:, None] - KNOTS[:-1]) / np.diff(KNOTS)).clip(0, 1) for name in TIMES]
        cells = threats["cells"].clip(min=1)[:, :, None]
        shares = [share for name in ("burning", "cut_off") for share in (threats[name] / cells).swapaxes(0, 1)]
        return np.hstack([*ramps, *shares]) - 0.5


def _oracle_survives(episodes: "PyreEpisodes") -> NDArray[np.bool_]:
    """Plays them to the end, on the kernels themselves: the checks of `step` would cost more than the steps."""
    states, scratch = episodes.states, episodes.scratch
    actions, facts = np.empty(len(states), np.int64), np.empty(len(states), FACTS)
    rows = episodes.running()
    while len(rows):
        act_all(states, scratch, rows, ORACLE, actions)
        step_all(states, scratch, rows, actions, facts)
        rows = episodes.running()
    return episodes.endings == SUCCESS
