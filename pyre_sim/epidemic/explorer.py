"""The scripted continuation. It reads the reports and what it has done, and never the growth hints."""

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import Percepts
from pyre_sim.epidemic.actions import IDLE, Verb, code
from pyre_sim.epidemic.city import SAFE, days_since_report, present

# A typical day's change in infection, by the rules at the mean spread rate.
OPEN_DAY, RESTRICTED_DAY, ALLOCATED_DAY = 0.05, 0.005, -0.055
SMALL_CITY = 2
"""With this many districts, allocations alone outrun the spread."""


def explore(percepts: Percepts) -> NDArray[np.int64]:
    """Restricts the worst open district that would stay restricted; failing that, allocates to the worst."""
    infection = _projected(percepts)
    worth_closing = ~percepts["restricted"] & (infection >= SAFE) & (percepts["districts"] > SMALL_CITY)[:, None]
    restrict = code(Verb.RESTRICT, (infection * worth_closing).argmax(axis=1))
    allocate = np.where(percepts["resources"] > 0, code(Verb.ALLOCATE, infection.argmax(axis=1)), IDLE)
    return np.where(worth_closing.any(axis=1), restrict, allocate)


def _projected(percepts: Percepts) -> NDArray[np.float64]:
    """Each report, carried forward over the days that it does not cover."""
    allocated = days_since_report(percepts, "was_allocated")
    restricted = days_since_report(percepts, "was_restricted")
    change = OPEN_DAY * percepts["report_age"] + (RESTRICTED_DAY - OPEN_DAY) * restricted
    change += (ALLOCATED_DAY - np.where(restricted > 0, RESTRICTED_DAY, OPEN_DAY)) * allocated
    return np.where(present(percepts), percepts["reported"] + change, -1)
