"""What an order does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import States
from pyre_sim.flood.orders import Orders
from pyre_sim.flood.tasks import (
    AIR_ONLY,
    CAPS,
    MOST_CONTROL,
    OPEN,
    RESUPPLIES,
    SEATS,
    exposed,
    injured_share,
    present,
)

RESCUED_PER_TEAM, RESCUED_PER_FLOWN_TEAM, HEALED_PER_KIT = 10, 15, 3


def carry_out(states: States, orders: Orders, reference: bool) -> dict[str, Any]:
    """Spends, delivers and resupplies. Returns the facts of the order."""
    sent, invalid = _scaled_down(states, orders) if reference else _all_or_nothing(states, orders)
    left = states["stocks"] - sent.sum(axis=2)
    left[:, SEATS] = states["stocks"][:, SEATS]
    states["stocks"] = np.minimum(left + RESUPPLIES[states["level"]], CAPS[states["level"]])
    effects = _deliver(states, sent * present(states)[:, None], reference)
    # An order that changes nothing is idle, so a trivial one cannot dodge the idle penalty. Food changes nothing.
    changes = [effects[name] for name in ("rescued", "healed", "barriers", "evacuated")]
    busy = orders.any(axis=(1, 2)) if reference else np.any(changes, axis=0)
    return effects | {"invalid": invalid, "idle": ~busy}


def _all_or_nothing(states: States, orders: Orders) -> tuple[Orders, NDArray[np.bool_]]:
    overdrawn = (orders.sum(axis=2) > states["stocks"]).any(axis=1)
    misaddressed = (orders.any(axis=1) & ~present(states)).any(axis=1)
    invalid = overdrawn | misaddressed
    return orders * ~invalid[:, None, None], invalid


def _scaled_down(states: States, orders: Orders) -> tuple[Orders, NDArray[np.bool_]]:
    totals, stocks = orders.sum(axis=2, keepdims=True), states["stocks"][:, :, None]
    overdrawn = totals > stocks
    overdrawn[:, SEATS] = False
    return np.where(overdrawn, orders * stocks // np.maximum(totals, 1), orders), overdrawn.any(axis=(1, 2))


def _deliver(states: States, sent: Orders, reference: bool) -> dict[str, Any]:
    teams, food, kits, helicopters, barriers, seats = sent.swapaxes(0, 1)
    flown = helicopters > 0
    reached = flown | (states["access"] == OPEN)

    rescued = np.minimum(states["injured"], teams * np.where(flown, RESCUED_PER_FLOWN_TEAM, RESCUED_PER_TEAM)) * reached
    states["injured"] -= rescued
    fed = food * (flown | (states["access"] != AIR_ONLY) if reference else reached)
    need = injured_share(states) if reference else np.minimum(injured_share(states), 1)
    healed = np.minimum(states["injured"], kits * HEALED_PER_KIT) * reached
    states["injured"] -= healed
    states["rescued"] += (rescued + healed).sum(axis=1)
    raised = np.minimum(barriers, MOST_CONTROL - states["control"])
    states["control"] += raised
    evacuated = np.minimum(seats, exposed(states)) * (reached | reference)
    states["sheltered"] += evacuated

    effects = {
        "rescued": rescued,
        "food": fed,
        "food_by_need": fed * need,
        "healed": healed,
        "barriers": barriers if reference else raised,
        "evacuated": evacuated,
    }
    return {name: by_zone.sum(axis=1) for name, by_zone in effects.items()}
