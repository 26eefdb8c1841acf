"""The tower, explained."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_rl.viewer.worlds.base import Json, Verdict, counted
from pyre_rl.viewer.worlds.building import BuildingGuide
from pyre_sim.pyre import actions as codes
from pyre_sim.pyre.observation import without_border
from pyre_sim.pyre.state import EXIT, OBSTACLE, SMOKE_THRESHOLDS, UNSEEN, WALL, State
from pyre_sim.tower.state import CELLS, LIFT, STAIR_DOWN, STAIR_UP, in_front_of
from pyre_sim.tower.world import TowerEpisodes
from pyre_sim.world import Ending

JAMMED_GATE = LIFT + 1


def _plan(state: State, kinds: NDArray[Any], remembered: bool) -> str:
    """A letter for each cell, in reading order. The agent remembers no smoke."""
    cell, fire = (state[f"recalled_{name}" if remembered else name][:CELLS] for name in ("cell", "fire"))
    letters = {
        " ": (cell == UNSEEN) | (cell == WALL),
        "O": cell == OBSTACLE,
        "*": fire > 0,
        "v": kinds == STAIR_DOWN,
        "^": kinds == STAIR_UP,
        "L": kinds == LIFT,
        "E": cell == EXIT,
        "~": (state["smoke"][:CELLS] >= SMOKE_THRESHOLDS[0]) & (not remembered),
    }
    return "".join(without_border(state, np.select(list(letters.values()), list(letters), ".")).ravel())


class TowerGuide(BuildingGuide):
    aim = (
        "Reach an exit on the ground floor, within {limit}. Step onto stairs to take them, or into the lift to go "
        "straight down, unless it stalls. Smoke and fire rise through both. They cost health, and at 0 you lose."
    )

    def layers(self, episodes: TowerEpisodes) -> dict[str, NDArray[Any]]:
        tower = episodes.own[0]
        openings = tower["kind"].reshape(-1, CELLS)[tower["floor"]].copy()
        if tower["stuck_for"]:
            openings[in_front_of(tower["lift"])] = JAMMED_GATE
        return {"opening": openings}

    def scene(self, episodes: Any) -> Json:
        tower = episodes.own[0]
        floors = list(zip(episodes.floors(0), tower["kind"].reshape(-1, CELLS), strict=False))
        return super().scene(episodes) | {
            "floor": int(tower["floor"]),
            "remembered": {"plans": [_plan(*floor, True) for floor in floors], "broken": bool(tower["lift_stalled"])},
            "all": {"plans": [_plan(*floor, False) for floor in floors], "broken": bool(tower["lift_broken"])},
        }

    def feedback(self, before: Any, action: int, after: Any) -> str | None:
        if before.own["stuck_for"][0] and after.states["result"][0] == codes.HIT_OBSTACLE:
            return "The lift has stalled, and its gate is jammed for now."
        return super().feedback(before, action, after)

    def verdict(self, episodes: Any) -> Verdict:
        (title, reason), floor = super().verdict(episodes), int(episodes.own["floor"][0])
        if episodes.endings[0] == Ending.SUCCESS:
            return Verdict(title, reason)
        place = f"{counted(floor, 'floor')} up" if floor else "on the ground floor"
        return Verdict(title, f"{reason} It ended {place}.")


GUIDE = TowerGuide
