"""The people of each difficulty. The building and the fire are Pyre's of the same name."""

from typing import NamedTuple


class CrowdLevel(NamedTuple):
    civilians: int
    panicking_at_start: float
    """The chance for each civilian."""
    panic_chance: float
    """Per step, for a calm civilian who is near flames or in thick smoke."""
    jam: int
    """The steps for which the rival stands in the exit."""


CROWD_LEVELS = {
    "easy": CrowdLevel(2, 0.0, 0.1, 4),
    "medium": CrowdLevel(4, 0.25, 0.2, 8),
    "hard": CrowdLevel(6, 0.25, 0.3, 12),
}
