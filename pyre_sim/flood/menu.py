"""The orders that `choice` answers offer, and the explorer's pick among them."""

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import Percepts
from pyre_sim.flood.orders import SHAPE, Orders
from pyre_sim.flood.tasks import (
    BARRIERS,
    FOOD,
    FULL_WALL,
    HELICOPTERS,
    KITS,
    MOST_CONTROL,
    MOST_FLOOD,
    OPEN,
    RESUPPLIES,
    SEATS,
    TEAMS,
    ZONES,
    exposed,
    present,
)

LABELS = (*ZONES, "evacuate", "treat", "feed", "build", "wait")
_EVACUATE, _TREAT, _FEED, _BUILD, _WAIT = range(len(ZONES), len(LABELS))
_FLIGHT_RANK = 4.0
_RANKS = np.array([{"evacuate": 6, "treat": 3, "build": 2, "feed": 1}.get(label, 0) for label in LABELS], float)


def menu(percepts: Percepts) -> tuple[Orders, NDArray[np.bool_]]:
    """The order under each label as `[row, label, map, zone]`, and whether it is offered."""
    orders = np.zeros((len(percepts), len(LABELS), *SHAPE), np.int64)
    stocks, here = percepts["stocks"][:, :, None], present(percepts)
    evacuees = np.minimum(exposed(percepts), stocks[:, SEATS])
    care = stocks[:, [TEAMS, KITS]] * (percepts["injured"] > 0)[:, None]

    for zone in range(len(ZONES)):
        flight = orders[:, zone, :, zone]
        flight[:, HELICOPTERS], flight[:, SEATS], flight[:, [TEAMS, KITS]] = 1, evacuees[:, zone], care[:, :, zone]
        # No helicopter flies empty.
        flight *= (flight.sum(axis=1) > 1)[:, None] & (stocks[:, HELICOPTERS] > 0)

    # Only one zone of a task starts open and no road reopens, so these never share a stock between zones.
    by_road = here & (percepts["access"] == OPEN)
    orders[:, _EVACUATE, SEATS] = evacuees * by_road
    orders[:, _TREAT, [TEAMS, KITS]] = care * by_road[:, None]
    orders[:, _FEED, FOOD] = stocks[:, FOOD] * by_road

    room = (MOST_CONTROL - percepts["control"]) * here
    driest = np.where(room > 0, percepts["flood"], MOST_FLOOD + 1).argmin(axis=1)
    orders[:, _BUILD, BARRIERS] = np.minimum(room, stocks[:, BARRIERS]) * (np.arange(len(ZONES)) == driest[:, None])

    offered = orders.sum(axis=(2, 3)) > 0
    offered[:, _WAIT] = True
    return orders, offered


def explore(percepts: Percepts) -> Orders:
    """By priority: barriers where a zone can still be kept dry, evacuation by road, flights, then treatment."""
    orders, offered = menu(percepts)
    ranks = np.tile(_RANKS, (len(percepts), 1))
    share_exposed = exposed(percepts) / np.maximum(percepts["population"], 1)
    ranks[:, : len(ZONES)] = np.where(percepts["access"] == OPEN, -1, _FLIGHT_RANK + share_exposed)
    savable = (percepts["flood"] < MOST_FLOOD) & (percepts["control"] < FULL_WALL)
    # Without resupply the barriers never add up to a full wall.
    resupplied = RESUPPLIES[percepts["level"], BARRIERS] > 0
    ranks[resupplied & (savable & (orders[:, _BUILD, BARRIERS] > 0)).any(axis=1), _BUILD] = np.inf
    return orders[np.arange(len(orders)), np.where(offered, ranks, -np.inf).argmax(axis=1)]
