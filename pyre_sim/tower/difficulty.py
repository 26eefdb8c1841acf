"""The three difficulties, as data."""

from typing import NamedTuple

from pyre_sim.pyre.difficulty import Level
from pyre_sim.pyre.state import CALM, GENERATED


class Design(NamedTuple):
    """What a difficulty sets beyond Pyre's `Level`, whose fires are those of the whole tower."""

    floors: int
    climb: float
    """The chance per step that fire climbs an opening."""
    faulty_lift: float
    """The chance that the lift is broken from the start."""
    stall_steps: int


_GENERATED = (GENERATED, GENERATED)

LEVELS = {
    "easy": Level((1, 1), (0.10, 0.20), (0.30, 0.50), (CALM, CALM), 200, _GENERATED),
    "medium": Level((2, 2), (0.10, 0.25), (0.10, 0.45), (0, CALM), 150, _GENERATED),
    "hard": Level((3, 3), (0.10, 0.25), (0.05, 0.20), (0, CALM - 1), 100, _GENERATED),
}
DESIGNS = {
    "easy": Design(floors=2, climb=0.2, faulty_lift=0.1, stall_steps=5),
    "medium": Design(floors=3, climb=0.3, faulty_lift=0.25, stall_steps=8),
    "hard": Design(floors=4, climb=0.4, faulty_lift=0.4, stall_steps=12),
}
