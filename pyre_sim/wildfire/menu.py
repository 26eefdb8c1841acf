"""A few cells out of the whole forest, one for each tool and side of the fire, and the explorer's pick of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import Percepts
from pyre_sim.wildfire.actions import BREAK, IDLE, WATER, code
from pyre_sim.wildfire.forest import BURNING, OFFSETS, Forests, Places
from pyre_sim.wildfire.weather import FACTORS

WATER_LABELS = ("north", "east", "south", "west")
BREAK_LABELS = ("up", "right", "down", "left")
LABELS = (*WATER_LABELS, *BREAK_LABELS, "wait")
SIDES = len(WATER_LABELS)

_OUTWARD = OFFSETS[::2]
_EARLIER = np.tri(SIDES, k=-1, dtype=bool)
_RANK = 16
"""Packs two sort keys into one, as `first * _RANK + second`. It exceeds any neighbour count or span of offsets."""


class Menu(NamedTuple):
    """Each as `[row, label]` or, for one tool, `[row, side]`."""

    actions: NDArray[np.int64]
    legal: NDArray[np.bool_]
    exposed: NDArray[np.bool_]
    """Which neighbours each cell to water can light, on a third axis."""
    flames: NDArray[np.int64]
    """How many burning cells touch each cell to dig."""


def menu(percepts: Percepts) -> Menu:
    forests, alight = Forests.of(percepts), percepts["burning"][:, None] > 0
    fronts = _fronts(forests, len(percepts))
    exposed = forests.exposed(fronts) & alight[..., None]
    # A rim cell has no neighbours to look up, so each neighbour that cannot catch fire is replaced by the front.
    candidates = np.where(exposed, forests.around(fronts), fronts[..., None])
    flames = forests.flames_beside(candidates) * exposed
    best = np.where(exposed, flames * _RANK + _OUTWARD @ OFFSETS.T, -_RANK).argmax(axis=2)[..., None]
    digs, flames = (np.take_along_axis(table, best, axis=2)[..., 0] for table in (candidates, flames))
    can_water = alight & (percepts["water"][:, None] > 0) & _first(fronts)
    can_dig = (flames > 0) & (percepts["breaks"][:, None] > 0) & _first(digs)
    idle = np.full((len(percepts), 1), IDLE)
    actions = np.hstack([code(WATER, *forests.coordinates(fronts)), code(BREAK, *forests.coordinates(digs)), idle])
    return Menu(actions, np.hstack([can_water, can_dig, idle == IDLE]), exposed, flames)


def _fronts(forests: Forests, count: int) -> Places:
    """The burning cell farthest to each side; ties go to the most fuel to light, then the last in row order."""
    burning = np.flatnonzero(forests.cells == BURNING)
    rows, cells = np.divmod(burning, forests.area)
    x, y = forests.coordinates(burning)
    reach = x[:, None] * _OUTWARD[:, 0] + y[:, None] * _OUTWARD[:, 1]
    keys = (reach * _RANK + forests.exposed(burning).sum(axis=1, keepdims=True)) * forests.area + cells[:, None]
    # A forest with no fire gets its corner cell as a placeholder.
    corner = np.zeros((count, SIDES), np.int64)
    fronts = forests.place(np.arange(count)[:, None], corner, corner)
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    fronts[rows[starts]] = rows[starts, None] * forests.area + np.maximum.reduceat(keys, starts) % forests.area
    return fronts


def _first(places: Places) -> NDArray[np.bool_]:
    """A cell that several sides share goes under the first of them."""
    return ~((places[:, :, None] == places[:, None, :]) & _EARLIER).any(axis=2)


def explore(percepts: Percepts) -> NDArray[np.int64]:
    """Waters the front that is likeliest to spread. With no water, digs where the most flames touch."""
    offered = menu(percepts)
    spread = (offered.exposed * FACTORS[percepts["wind"], None]).sum(axis=2)
    urgency = np.hstack([_RANK + spread, offered.flames, np.zeros((len(percepts), 1))])
    return offered.actions[np.arange(len(percepts)), np.where(offered.legal, urgency, -1).argmax(axis=1)]
