"""The cells of a forest, and which of them touch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ASH, FUEL, BURNING, FIREBREAK, DAMP, OUTSIDE = range(6)
"""A grid has a rim of `OUTSIDE`, so that every cell of the forest has eight neighbours."""

COMPASS = {
    "N": (0, -1),
    "NE": (1, -1),
    "E": (1, 0),
    "SE": (1, 1),
    "S": (0, 1),
    "SW": (-1, 1),
    "W": (-1, 0),
    "NW": (-1, -1),
}
"""As (dx, dy), clockwise: the odd ones are diagonal, and each lies between the two that flank it."""
OFFSETS = np.array(list(COMPASS.values()))

Places = NDArray[np.int64]
"""Positions in the grids of a whole batch, laid end to end."""


class Forests(NamedTuple):
    """A batch's grids as one flat array. Few cells burn, so the rules work on lists of places, not whole grids."""

    cells: NDArray[np.uint8]
    area: int
    stride: int

    @classmethod
    def of(cls, records: NDArray[Any]) -> "Forests":
        """A copy of the records' grids."""
        _, lines, stride = records["grid"].shape
        return cls(records["grid"].flatten(), lines * stride, stride)

    def place(self, rows: NDArray[Any], x: NDArray[Any], y: NDArray[Any]) -> Places:
        return rows * self.area + (y + 1) * self.stride + x + 1

    def coordinates(self, places: Places) -> tuple[Places, Places]:
        y, x = np.divmod(places % self.area, self.stride)
        return x - 1, y - 1

    def around(self, places: Places) -> Places:
        """The neighbours of each place, on a new last axis in the order of `COMPASS`."""
        return places[..., None] + OFFSETS @ (1, self.stride)

    def exposed(self, places: Places) -> NDArray[np.bool_]:
        """Which neighbours a fire at each place can light. It cannot pass between firebreaks that share a corner."""
        neighbours = self.cells[self.around(places)]
        exposed, breaks = neighbours == FUEL, neighbours[..., ::2] == FIREBREAK
        exposed[..., 1::2] &= ~(breaks & np.roll(breaks, -1, axis=-1))
        return exposed

    def flames_beside(self, places: Places) -> NDArray[np.int64]:
        return (self.cells[self.around(places)] == BURNING).sum(axis=-1)

    def tally(self, places: Places) -> NDArray[np.int64]:
        """How many of `places` each forest has."""
        return np.bincount(places // self.area, minlength=len(self.cells) // self.area)


def cropped(record: Any, field: str = "grid") -> NDArray[np.uint8]:
    """One episode's cells or timers as `[y, x]`, without the rim."""
    return record[field][1 : int(record["height"]) + 1, 1 : int(record["width"]) + 1]
