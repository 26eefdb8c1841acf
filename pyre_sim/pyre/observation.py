"""An episode as fields, under the names that Pyre's clients read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.compiled import kernel
from pyre_sim.pyre import state as s
from pyre_sim.pyre.action_text import action_text
from pyre_sim.pyre.narrative import feedback, narratives
from pyre_sim.pyre.paths import exit_distance, flood, open_cell_distance
from pyre_sim.pyre.percept import Percept, health_status, sounds
from pyre_sim.pyre.sense_arrays import SenseArrays
from pyre_sim.pyre.senses import unpack
from pyre_sim.world import Ending

FIRST_MOVE_NONE = -1


def grid(state: s.State, name: str) -> NDArray[Any]:
    return without_border(state, state[name])


def without_border(state: s.State, layer: NDArray[Any]) -> NDArray[Any]:
    """A flat layer as `[y, x]`."""
    return layer[: state["stride"] * (state["height"] + 2)].reshape(-1, state["stride"])[1:-1, 1:-1]


def coordinates(state: s.State, places: Any) -> list[list[int]]:
    stride = int(state["stride"])
    return [[at % stride - 1, at // stride - 1] for at in np.atleast_1d(places).tolist()]


@kernel
def true_bearings(states: Any, scratches: Any, row: int) -> tuple[int, int, int]:
    """The distance to the nearest exit, the first move toward it, and how many unblocked exits can be reached."""
    state, scratch = states[row], scratches[0]
    distance, first_move = exit_distance(state, scratch, state.at), FIRST_MOVE_NONE
    for direction, beside in enumerate(s.neighbours(state, state.at)):
        if first_move == FIRST_MOVE_NONE and open_cell_distance(state, scratch, beside) < distance:
            first_move = direction
    for at in range(s.grid_size(state)):
        scratch.walk[at] = s.FAR + s.is_solid(state.cell[at])
    scratch.walk[state.at], scratch.queue[0] = 0, state.at
    flood(state, scratch.walk, scratch.queue, 1)
    reachable = 0
    for at in state.exits[: state.exit_count]:
        reachable += state.cell[at] == s.EXIT and state.fire[at] < s.BLOCKS_EXIT and scratch.walk[at] < s.FAR
    return distance, first_move, reachable


def _visible_objects(percept: Percept) -> list[dict[str, str]]:
    things = [(way.name, "exit", way.offset, "blocked" if way.blocked else "open") for way in percept.exits]
    things += [(door.name, "door", door.offset, door.state) for door in percept.doors]
    return [{"id": name, "type": kind, "relative_pos": str(at), "state": state} for name, kind, at, state in things]


def _map_state(state: s.State, plan: str, difficulty: str) -> dict[str, Any]:
    [[x, y]] = coordinates(state, state["at"])
    exits, doors = state["exits"][: state["exit_count"]], state["doors"][: state["door_count"]]
    return {
        "grid_w": int(state["width"]),
        "grid_h": int(state["height"]),
        "template_name": plan,
        "episode_id": f"{difficulty}-{state['seed']}",
        "step_count": int(state["steps"]),
        "max_steps": int(state["max_steps"]),
        "cell_grid": grid(state, "cell").ravel().tolist(),
        "fire_grid": (grid(state, "fire") / s.FULL_FIRE).ravel().tolist(),
        "smoke_grid": grid(state, "smoke").ravel().tolist(),
        "agent_x": x,
        "agent_y": y,
        "agent_alive": bool(state["ending"] != Ending.DEATH),
        "agent_evacuated": bool(state["ending"] == Ending.SUCCESS),
        "agent_health": float(state["health"]),
        "visible_cells": coordinates(state, np.sort(state["in_sight"][: state["sight_count"]])),
        "exit_positions": coordinates(state, exits[state["cell"][exits] == s.EXIT]),
        "door_registry": {f"door_{number}": at for number, at in enumerate(coordinates(state, doors), 1)},
        "fire_spread_rate": float(state["spread"]),
        "wind_dir": s.WINDS[state["wind"]],
        "humidity": float(state["humidity"]),
    }


def observation(
    state: s.State, senses: SenseArrays, bearings: tuple[int, int, int], plan: str, difficulty: str
) -> dict[str, Any]:
    [(percept, _)], [narrative] = unpack(senses), narratives(senses, labelled=False)
    choices = () if percept.ending else percept.choices
    distance, first_move, reachable = bearings
    return {
        "narrative": narrative,
        "agent_evacuated": percept.ending == Ending.SUCCESS,
        "location_label": percept.zone,
        "smoke_level": percept.smoke,
        "fire_visible": percept.flames is not None,
        "fire_direction": percept.flames.direction if percept.flames else None,
        "agent_health": percept.health,
        "health_status": health_status(percept.health),
        "wind_dir": percept.wind,
        "visible_objects": _visible_objects(percept),
        "blocked_exit_ids": [way.name for way in percept.exits if way.blocked],
        "audible_signals": sounds(percept.alarm, percept.smoke, percept.health),
        "elapsed_steps": int(state["steps"]),
        "last_action_feedback": feedback(percept.action, percept.result, percept.glimpses),
        "available_actions_hint": [action_text(choice.action) for choice in choices],
        "map_state": _map_state(state, plan, difficulty),
        "done": percept.ending != Ending.RUNNING,
        "metadata": {
            "agent_health": percept.health,
            "step": int(state["steps"]),
            "wind_dir": percept.wind,
            "fire_spread_rate": float(state["spread"]),
            "fire_sources": int(state["sources"]),
            "humidity": float(state["humidity"]),
            "difficulty": difficulty,
            "nearest_exit_distance": distance if distance < s.FAR else None,
            "nearest_exit_direction": None if first_move == FIRST_MOVE_NONE else s.DIRECTIONS[first_move],
            "reachable_exit_count": reachable,
            "visible_cell_count": int(state["sight_count"]),
        },
    }
