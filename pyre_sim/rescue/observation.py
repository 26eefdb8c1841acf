"""An episode as data: the published fields, numbers for PPO, and the true state."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import Percepts
from pyre_sim.rescue import state as s
from pyre_sim.rescue import words

LONGEST_ROUTE = 32
"""Features tell distances apart up to this."""

_KINDS = np.array([tile for tile in (*words.NAMES, s.UNKNOWN) if tile != s.EMPTY])
_TURNED_WINDOWS = np.array([np.rot90(s.WINDOW, heading).ravel() for heading in range(4)])
_SITE = slice(s.MARGIN, -s.MARGIN)


def site(cells: NDArray[Any]) -> NDArray[Any]:
    """A field of every cell, as `[y, x]` without the margin."""
    return cells.reshape(s.SIDE, s.SIDE)[_SITE, _SITE]


def report(state: s.State) -> dict[str, Any]:
    cells, in_sight = state["cell"] + s.WINDOW, state["in_sight"]
    tiles = state["known"][cells] + words.reading(state, remembers=False) * (cells == s.beside(state))
    return {
        "grid": [np.where(in_sight, tiles, s.UNKNOWN).tolist()],
        "chain_grid": [np.where(in_sight, state["known_chain"][cells], s.NO_CHAIN).tolist()],
        "discovered_grid": site(state["known"]).tolist(),
        "agent_pos": list(s.position(state["cell"])),
        "heading": s.HEADINGS[state["heading"]],
        "inventory": {
            "keys": np.flatnonzero(state["keys"]).tolist(),
            "keycards": np.flatnonzero(state["cards"]).tolist(),
        },
        "people_missing": int(state["missing"]),
        "people_following": int(state["following"]),
        "people_died": int(state["dead"]),
        "action_success": bool(state["worked"]),
        "step": int(state["steps"]),
        "max_steps": int(state["step_limit"]),
    }


def truth(state: s.State) -> dict[str, Any]:
    return {
        "full_grid": site(state["tile"]).tolist(),
        "full_chain_grid": site(state["chain"]).tolist(),
        "people": [list(s.position(cell)) for cell in state["people"] if cell != s.NOWHERE],
        "exit_pos": [list(s.position(cell)) for cell in np.flatnonzero(state["tile"] == s.EXIT).tolist()],
    }


def features(percepts: Percepts) -> NDArray[np.float32]:
    rows, cell, heading = np.arange(len(percepts))[:, None], percepts["cell"][:, None], percepts["heading"]
    window = percepts["known"][rows, cell + _TURNED_WINDOWS[heading]]
    reading = percepts["reading"][rows, cell + s.STRIDES[heading, None]]
    moves = percepts["moves_to"]
    parts: list[Any] = [
        window[:, :, None] == _KINDS,
        reading == np.array([s.HOT, s.COLD]),
        percepts["possible"],
        percepts["arrived"],
        np.minimum(moves / LONGEST_ROUTE, 1),
        (moves == moves.min(axis=2, keepdims=True)) & (moves < s.FAR),
        percepts["missing"] > 0,
        *(percepts[name] / s.MOST_PEOPLE for name in ("missing", "following", "dead")),
        *(percepts[name].any(axis=1) for name in ("keys", "cards")),
        percepts["steps"] / percepts["step_limit"],
    ]
    return np.hstack([part.reshape(len(part), int(np.prod(part.shape[1:]))) for part in parts], dtype=np.float32)
