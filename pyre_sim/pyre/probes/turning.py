"""The eight ways to mirror or rotate a building, with its fire, its wind and all that the agent remembers."""

from typing import Any

import numpy as np

from pyre_sim.compiled import kernel, rule
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import DOOR, LOOK, MOVE, NO_ACTION, WAIT, compiled_door_action, compiled_door_of
from pyre_sim.pyre.paths import choose_goal_exits
from pyre_sim.pyre.scripted import door_index
from pyre_sim.pyre.sight import flood_sight

# A turn is a sum of these, applied in this order.
SWAP_AXES, FLIP_X, FLIP_Y = 4, 1, 2
TURNS = range(8)
MIRRORS = (FLIP_X, FLIP_Y)
ROTATIONS = (SWAP_AXES + FLIP_X, FLIP_X + FLIP_Y, SWAP_AXES + FLIP_Y)
"""Clockwise by a quarter, a half and three quarters."""

# Zones are named for where they lie. No wing lies east or west, so a quarter turn leaves those two their names.
_ZONE_FAMILIES = (
    {(0, -1): "north_offices", (0, 1): "south_offices", (-1, 0): "west_rooms", (1, 0): "east_rooms"},
    {(-1, -1): "northwest_hall", (1, -1): "northeast_hall", (-1, 1): "southwest_hall", (1, 1): "southeast_hall"},
    {(0, -1): "north_wing", (0, 1): "south_wing"},
)


def _turned(dx: int, dy: int, turn: int) -> tuple[int, int]:
    dx, dy = (dy, dx) if turn & SWAP_AXES else (dx, dy)
    return -dx if turn & FLIP_X else dx, -dy if turn & FLIP_Y else dy


def _table(vectors: list[tuple[int, int]]) -> Any:
    return np.array([[vectors.index(_turned(*vector, turn)) for vector in vectors] for turn in TURNS])


def _zones(turn: int) -> list[int]:
    names = {name: zones.get(_turned(*side, turn), name) for zones in _ZONE_FAMILIES for side, name in zones.items()}
    return [s.ZONES.index(names.get(name, name)) for name in s.ZONES]


DIRECTION_AFTER = _table(list(zip(s.DX, s.DY, strict=True)))
WIND_AFTER = _table(list(zip(s.WIND_DX, s.WIND_DY, strict=True)))
ZONE_AFTER = np.array([_zones(turn) for turn in TURNS])
UNDOING = np.array([DIRECTION_AFTER.tolist().index(np.argsort(after).tolist()) for after in DIRECTION_AFTER])


@rule
def turned_place(state: s.State, turned: s.State, turn: int, at: int) -> int:
    x, y = at % state.stride - 1, at // state.stride - 1
    if turn & SWAP_AXES:
        x, y = y, x
    return s.place(turned, turned.width - 1 - x if turn & FLIP_X else x, turned.height - 1 - y if turn & FLIP_Y else y)


@rule
def turned_action(state: s.State, turned: s.State, turn: int, action: int) -> int:
    if action in (NO_ACTION, WAIT):
        return action
    if action < DOOR:
        first = MOVE if action < WAIT else LOOK
        return first + DIRECTION_AFTER[turn, action - first]
    index, close = compiled_door_of(action)
    if index >= state.door_count:
        return action
    return compiled_door_action(door_index(turned, turned_place(state, turned, turn, state.doors[index])), close == 1)


@rule
def turn_grids(state: s.State, turned: s.State, turn: int) -> None:
    if turn & SWAP_AXES:
        turned.width, turned.height, turned.stride = state.height, state.width, state.height + 2
    turned.first_open, turned.last_open = s.FAR, 0
    for at in range(s.grid_size(state)):
        to = turned_place(state, turned, turn, at)
        turned.cell[to], turned.zone[to] = state.cell[at], ZONE_AFTER[turn, state.zone[at]]
        turned.venting[to], turned.smoke[to] = state.venting[at], state.smoke[at]
        turned.fire[to], turned.timer[to], turned.walks[to] = state.fire[at], state.timer[at], state.walks[at]
        turned.recalled_cell[to], turned.recalled_fire[to] = state.recalled_cell[at], state.recalled_fire[at]
        if state.cell[at] != s.WALL:
            turned.first_open, turned.last_open = min(turned.first_open, to), max(turned.last_open, to)


@rule
def turn_in_reading_order(state: s.State, turned: s.State, turn: int, places: Any, into: Any) -> None:
    for at in places:
        to, rank = turned_place(state, turned, turn, at), 0
        for other in places:
            rank += turned_place(state, turned, turn, other) < to
        into[rank] = to


@kernel
def turn_all(states: Any, copies: Any, scratches: Any, rows: Any, turns: Any) -> None:
    """Turns the `copies` of `states` at `rows`. Each is then what the turned building itself would have led to."""
    for index, row in enumerate(rows):
        state, turned, turn = states[row], copies[row], turns[index]
        if turn:
            turn_grids(state, turned, turn)
            turn_in_reading_order(state, turned, turn, state.doors[: state.door_count], turned.doors)
            turn_in_reading_order(state, turned, turn, state.exits[: state.exit_count], turned.exits)
            for door in range(state.door_count):
                to = turned_place(state, turned, turn, state.doors[door])
                turned.door_paid[door_index(turned, to)] = state.door_paid[door]
            for flame in range(state.flame_count):
                turned.flames[flame] = turned_place(state, turned, turn, state.flames[flame])
            for direction in range(4):
                turned.catch[DIRECTION_AFTER[turn, direction]] = state.catch[direction]
            for move in range(s.TRAIL_LENGTH):
                turned.trail[move] = turned_action(state, turned, turn, state.trail[move])
            turned.at, turned.wind = turned_place(state, turned, turn, state.at), WIND_AFTER[turn, state.wind]
            turned.action = turned_action(state, turned, turn, state.action)
            # No set of exits has this code, so the distances are measured anew.
            turned.goal_exits = -1
            choose_goal_exits(turned)
        flood_sight(turned, scratches[0])


@kernel
def turn_actions(states: Any, turned: Any, rows: Any, turns: Any, actions: Any) -> None:
    for index, row in enumerate(rows):
        actions[index] = turned_action(states[row], turned[row], turns[index], actions[index])
