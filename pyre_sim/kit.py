"""What a world in another package is written with. Apart from `pyre_sim`'s own exports, since it loads Numba."""

from pyre_sim.array_world import ArrayWorld, draws
from pyre_sim.calls import read_call
from pyre_sim.world import Ending, Tile

__all__ = ["ArrayWorld", "Ending", "Tile", "draws", "read_call"]
