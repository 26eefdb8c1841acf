"""`GET /scene`: an episode as labels and a grid of channels, for other people's renderers."""

from typing import Any

import numpy as np

from pyre_sim.world import Episodes

CHANNELS = ("cell_type", "fire", "smoke", "is_agent", "is_visible")


def scene(episodes: Episodes) -> dict[str, Any]:
    observation = episodes.observation(0)
    return {"labels": _labels(observation), "graph": _graph(observation["map_state"])}


def _labels(seen: dict[str, Any]) -> dict[str, Any]:
    truth, metadata = seen["map_state"], seen["metadata"]
    return {
        "agent": {
            **{name: truth[f"agent_{name}"] for name in ("x", "y", "health", "alive", "evacuated")},
            "location": seen["location_label"],
            **_only(seen, "health_status", "smoke_level", "fire_visible", "fire_direction", "last_action_feedback"),
        },
        "episode": {
            "id": truth["episode_id"],
            "template": truth["template_name"],
            "max_steps": truth["max_steps"],
            "done": seen["done"],
            **_only(metadata, "step", "difficulty", "wind_dir", "fire_spread_rate", "humidity", "fire_sources"),
        },
        "map": {"width": truth["grid_w"], "height": truth["grid_h"], **_only(truth, "exit_positions", "door_registry")},
        "surroundings": {
            **_only(seen, "visible_objects", "blocked_exit_ids", "audible_signals"),
            "available_actions": seen["available_actions_hint"],
        },
    }


def _only(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: fields[name] for name in names}


def _graph(truth: dict[str, Any]) -> dict[str, Any]:
    width, height = truth["grid_w"], truth["grid_h"]
    layers = [np.reshape(truth[name], (height, width)).tolist() for name in ("cell_grid", "fire_grid", "smoke_grid")]
    agent, visible = (truth["agent_x"], truth["agent_y"]), set(map(tuple, truth["visible_cells"]))
    grid = [
        [[*(layer[y][x] for layer in layers), int((x, y) == agent), int((x, y) in visible)] for x in range(width)]
        for y in range(height)
    ]
    return {"channels": CHANNELS, "width": width, "height": height, "grid": grid}
