"""An episode's fields, how it starts, and one step."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import States, draws, step_keys, uniforms
from pyre_sim.wildfire.actions import BREAK, WAIT, WATER, decode
from pyre_sim.wildfire.forest import ASH, BURNING, COMPASS, DAMP, FIREBREAK, FUEL, OUTSIDE, Forests, Places
from pyre_sim.wildfire.levels import Level
from pyre_sim.wildfire.weather import WIND_CHANGE, WINDS, change_weather, ignition_chances
from pyre_sim.world import Actions, Ending

BURN_STEPS = 3
DAMP_STEPS = 6
_SOURCES, _FIRST_WIND, _SPREAD = 2, 3, 4
"""Ids that keep random streams apart, passed as `purpose`. The weather uses 1."""

Fields = list[tuple[Any, ...]]


def fields(width: int, height: int) -> tuple[Fields, Fields]:
    """The perceived fields and the hidden fields, for forests up to this size."""
    shape = height + 2, width + 2
    fixed = ("width", "height", "max_steps", "ash_limit", "water_capacity", "break_capacity")
    counts = ("water", "breaks", "burning", "ash", "extinguished", "near_breaks", "last_action")
    perceived: Fields = [(name, np.int32) for name in (*fixed, *counts)]
    return (
        [*perceived, ("humidity", np.float64), ("wind", np.uint8), ("grid", np.uint8, shape)],
        [("timers", np.uint8, shape), ("wind_change", np.float64), ("humidity_range", np.float64, 2)],
    )


def start(states: States, level: Level) -> None:
    for name in ("width", "height", "max_steps", "ash_limit", "water_capacity", "break_capacity", "humidity"):
        states[name] = getattr(level, name)
    states["water"], states["breaks"] = level.water_capacity, level.break_capacity
    states["humidity_range"] = np.clip(level.humidity + np.array([-1, 1]) * level.humidity_swing, 0, 1)
    if level.wind == "random":
        states["wind"], states["wind_change"] = draws(states, purpose=_FIRST_WIND) * len(WINDS), WIND_CHANGE
    else:
        states["wind"] = WINDS.index(level.wind)
    grid = states["grid"]
    grid[:] = OUTSIDE
    grid[:, 1 : level.height + 1, 1 : level.width + 1] = FUEL
    x, y = (draws(states, level.sources, 2, purpose=_SOURCES) * (level.width, level.height)).astype(np.int64).T
    grid[np.arange(len(states)), y + 1, x + 1] = BURNING
    states["burning"] = (grid == BURNING).sum(axis=(1, 2))


def advance(states: States, actions: Actions) -> dict[str, NDArray[Any]]:
    forests, timers = Forests.of(states), states["timers"].flatten()
    facts = _act(states, actions, forests, timers)
    burning = np.flatnonzero(forests.cells == BURNING)
    lit = _spread(states, forests, burning)
    burnt_out = _age(forests, timers, burning, BURN_STEPS, ASH)
    _age(forests, timers, np.flatnonzero(forests.cells == DAMP), DAMP_STEPS, FUEL)
    forests.cells[lit] = BURNING
    states["grid"], states["timers"] = (flat.reshape(states["grid"].shape) for flat in (forests.cells, timers))
    ignited, new_ash = forests.tally(lit), forests.tally(burnt_out)
    states["burning"] = forests.tally(burning) + ignited - new_ash
    states["ash"] += new_ash
    states["ending"] = _endings(states)
    change_weather(states)
    return facts | {
        "ignited": ignited,
        "new_ash": new_ash,
        "burning": states["burning"],
        "saved": 1 - states["ash"] / (states["width"] * states["height"]),
        "fought": states["extinguished"] + states["near_breaks"] > 0,
    }


def _act(states: States, actions: Actions, forests: Forests, timers: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
    verb, x, y = decode(actions)
    inside = (x < states["width"]) & (y < states["height"])
    watered = inside & (verb == WATER) & (states["water"] > 0)
    dug = inside & (verb == BREAK) & (states["breaks"] > 0)
    places = forests.place(np.arange(len(states)), x * inside, y * inside)
    target = np.where(watered | dug, forests.cells[places], OUTSIDE)
    wetted, cleared = watered & ((target == BURNING) | (target == FUEL)), dug & ((target == FUEL) | (target == DAMP))
    put_out, near_break = watered & (target == BURNING), cleared & (forests.flames_beside(places) > 0)
    forests.cells[places[wetted]], forests.cells[places[cleared]] = DAMP, FIREBREAK
    timers[places[wetted | cleared]] = 0
    states["water"] -= watered
    states["breaks"] -= dug
    states["extinguished"] += put_out
    states["near_breaks"] += near_break
    states["last_action"] = actions
    return {
        "watered": watered,
        "dug": dug,
        "invalid": (verb != WAIT) & ~watered & ~dug,
        "target": target,
        "put_out": put_out,
        "near_break": near_break,
    }


def _spread(states: States, forests: Forests, burning: Places) -> Places:
    """The cells that catch fire. A draw is keyed by its cell and direction, so forks draw the same numbers."""
    which, direction = np.nonzero(forests.exposed(burning))
    rows, (x, y) = burning // forests.area, forests.coordinates(burning)
    counters = ((y * states["width"][rows] + x) * len(COMPASS))[which] + direction
    luck = uniforms(step_keys(states, _SPREAD)[rows[which]], counters)
    caught = luck < ignition_chances(states)[rows[which], direction]
    return np.unique(forests.around(burning)[which[caught], direction[caught]])


def _age(forests: Forests, timers: NDArray[np.uint8], places: Places, lifetime: int, becomes: int) -> Places:
    """Returns the places whose time is up."""
    timers[places] += 1
    expired = places[timers[places] >= lifetime]
    forests.cells[expired], timers[expired] = becomes, 0
    return expired


def _endings(states: States) -> NDArray[Any]:
    # Only water keeps a burning cell from turning to ash.
    certain_ash = states["ash"] + np.maximum(states["burning"] - states["water"], 0)
    return np.select(
        [certain_ash > states["ash_limit"], states["burning"] == 0, states["steps"] >= states["max_steps"]],
        [Ending.DEATH.value, Ending.SUCCESS.value, Ending.TIMEOUT.value],
        Ending.RUNNING.value,
    )
