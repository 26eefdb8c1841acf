"""Pyre's wire types, joined to its simulator."""

from typing import Any

from pyre_rl.server.dialect import Dialect
from pyre_rl.server.pyre.models import PyreAction, PyreObservation, PyreState
from pyre_rl.server.pyre.scene import scene
from pyre_rl.server.settings import from_environment
from pyre_sim import Ending
from pyre_sim.pyre.actions import LOOK, MOVE, WAIT, door_action
from pyre_sim.pyre.difficulty import LEVELS
from pyre_sim.pyre.observation import grid
from pyre_sim.pyre.scenario import MAX_STEPS
from pyre_sim.pyre.state import DIRECTIONS, WALL, ZONES
from pyre_sim.pyre.world import PyreEpisodes, PyreWorld


def _load_world() -> PyreWorld:
    medium = LEVELS["medium"]
    limit = from_environment("PYRE_MAX_STEPS", medium.max_steps, 1, MAX_STEPS)
    return PyreWorld(levels=LEVELS | {"medium": medium._replace(max_steps=limit)})


def _action_code(action: PyreAction) -> int:
    if action.target_id is not None:
        return door_action(int(action.target_id.removeprefix("door_")) - 1, action.door_state == "close")
    if action.direction is not None:
        return (MOVE if action.action == "move" else LOOK) + DIRECTIONS.index(action.direction)
    return WAIT


def _state(episodes: PyreEpisodes) -> dict[str, Any]:
    observation, record = episodes.observation(0), episodes.states[0]
    truth, zones = observation["map_state"], grid(record, "zone").ravel().tolist()
    return truth | {
        "seed": int(episodes.seeds[0]),
        "difficulty": observation["metadata"]["difficulty"],
        "ending": Ending(episodes.endings[0]).name.lower(),
        "fire_sources": observation["metadata"]["fire_sources"],
        "burn_timers": grid(record, "timer").ravel().tolist(),
        "zone_grid": [None if c == WALL else ZONES[zone] for c, zone in zip(truth["cell_grid"], zones, strict=True)],
    }


PYRE = Dialect(
    _load_world, PyreAction, PyreObservation, PyreState, _action_code, _state, {"/scene": scene}, takes_task=False
)
