"""The record of an episode, and the codes that it holds."""

from pathlib import Path
from typing import Any

import numpy as np

from pyre_sim.compiled import source_stamp

State = Any
"""One record, in Python or in a kernel."""

EMPTY, WALL = 0, 5
LOCKED_DOOR, CLOSED_DOOR, OPEN_DOOR = 10, 20, 22
LOCKED_CUPBOARD, BARE_CUPBOARD, FULL_CUPBOARD = 30, 40, 50
KEY, PERSON, EXIT, FIRE, UNKNOWN = 60, 70, 80, 90, 255
HOT, COLD = 5, 7
"""Readings, which an observation adds to the door's code."""
PASSABLE = np.isin(np.arange(UNKNOWN + 1), (EMPTY, OPEN_DOOR, KEY, PERSON, EXIT, FIRE))
"""By tile code. Sight passes through the same tiles."""

NO_CHAIN, FIRST_DECOY, CHAINS = -1, 100, 104
"""A chain's number is shared by a door, its keycard, the card's cupboard and the cupboard's key."""

ROOM, LATTICE, SIGHT = 3, 3, 3
"""The side of a room, the rooms along a side of the site, and the tiles seen each way."""
PITCH = ROOM + 1
MARGIN = SIGHT
"""Solid tiles round the site, so that no window or neighbour leaves the grid."""
SIDE = LATTICE * PITCH + 1 + 2 * MARGIN
CELLS = SIDE * SIDE
NOWHERE = 0
MOST_PEOPLE = 3

HEADINGS = ("north", "east", "south", "west")
STRIDES = np.array([-SIDE, 1, SIDE, -1])
"""From a cell to its neighbour, by heading."""
WINDOW = np.add.outer(SIDE * np.arange(-SIGHT, SIGHT + 1), np.arange(-SIGHT, SIGHT + 1))
"""From the agent's cell to each cell of its window, north up."""

FORWARD, LEFT, RIGHT, TAKE_KEY, UNLOCK_CUPBOARD, TAKE_CARD, UNLOCK_DOOR, TALK, CHECK, OPEN, WAIT = range(11)
MOVES = 3
"""The first actions, which change where the agent stands or faces."""

TO_PERSON, TO_UNTRIED, TO_EXIT = range(3)
GOALS = 3
SEARCHING, LEAVING = (TO_PERSON, TO_UNTRIED, TO_EXIT), (TO_EXIT, TO_UNTRIED, TO_PERSON)
"""The goals in the order of their interest, while someone is missing and once nobody is."""
FAR = 255
"""No known way leads there."""

FLAGS = np.uint8
"""Numba has no arrays of bools inside a record."""

PERCEIVED = (
    ("cell", np.int16),
    ("heading", np.uint8),
    ("known", np.uint8, CELLS),  # Each tile as it was last seen.
    ("known_chain", np.int8, CELLS),
    ("in_sight", FLAGS, WINDOW.shape),
    ("reading", np.uint8, CELLS),  # Each door's last check, until it is opened.
    ("walks", np.uint8, CELLS),
    ("keys", FLAGS, CHAINS),
    ("cards", FLAGS, CHAINS),
    ("missing", np.uint8),
    ("following", np.uint8),
    ("dead", np.uint8),
    ("step_limit", np.int16),
    ("action", np.uint8),
    ("worked", np.bool_),
    ("backdraught", np.bool_),
    # The last three follow from the fields above. Prompts, features and the explorer all read them.
    ("possible", FLAGS, WAIT),
    ("arrived", FLAGS, GOALS),
    ("moves_to", np.uint8, (GOALS, MOVES)),  # By the first move.
    (source_stamp(Path(__file__).parent), np.uint8),
)
HIDDEN = (
    ("tile", np.uint8, CELLS),
    ("chain", np.int8, CELLS),
    ("people", np.int16, MOST_PEOPLE),  # Their cells, or NOWHERE.
    ("fire_period", np.int16),
)

EVENTS = np.dtype([("chain", np.int8), ("reading", np.uint8), ("left", np.bool_), ("overtaken", np.bool_)])
"""What a step's credit depends on and its end state does not show. `chain` and `reading` are of the tile acted on."""


def position(cell: int) -> tuple[int, int]:
    """As (x, y) from the top left corner of the site."""
    y, x = divmod(int(cell), SIDE)
    return x - MARGIN, y - MARGIN


def cell_at(x: int, y: int) -> int:
    return (y + MARGIN) * SIDE + x + MARGIN


def beside(percept: State, quarter_turns: int = 0) -> int:
    """The cell ahead of the agent, once it has turned right this often."""
    return int(percept["cell"] + STRIDES[(int(percept["heading"]) + quarter_turns) % 4])
