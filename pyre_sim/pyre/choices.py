"""The actions that can succeed now, each under a one-word label."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.compiled import rule
from pyre_sim.pyre.actions import DOOR_REACH, LOOK, MOVE, WAIT, compiled_door_action
from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.percept import bearing
from pyre_sim.pyre.state import DIRECTIONS, EXIT, FLOOR, OPEN_DOOR
from pyre_sim.world import Choice

LOOK_LABELS = ("U", "V", "X", "Y")
"""Not N, S, E and W, which the brief style writes for directions, and a model would copy."""
SPARE_LABELS = tuple("ABCDFGHJKLM")
"""Twelve cells are within reach, and the first door never needs a spare label."""
LABELS = (*DIRECTIONS, "open", "close", *SPARE_LABELS, *LOOK_LABELS, "wait")

# Kernels know a label by its index in LABELS.
OPEN_LABEL, CLOSE_LABEL, FIRST_SPARE = map(LABELS.index, ("open", "close", SPARE_LABELS[0]))
NO_LABEL = -1

LABEL_GUIDE = "Name a way to go or open it, or wait. U V X Y look N S E W."

ALWAYS_LEGAL = (*(Choice(label, LOOK + direction) for direction, label in enumerate(LOOK_LABELS)), Choice("wait", WAIT))
MOST_LISTED = len(DIRECTIONS) + 1 + len(SPARE_LABELS)
"""Moves and doors."""


@rule
def label_doors(doors: Any) -> None:
    """Labels those within reach. A closed door that bars a move takes that move's label."""
    taken, spare = 0, FIRST_SPARE
    for door in doors:
        distance = abs(door.dx) + abs(door.dy)
        word = CLOSE_LABEL if not door.closed else bearing(door.dx, door.dy) if distance == 1 else OPEN_LABEL
        if not 0 < distance <= DOOR_REACH:
            door.label = NO_LABEL
        elif taken >> word & 1:
            door.label = spare
            spare += 1
        else:
            door.label = word
            taken |= 1 << word


@rule
def list_choices(beside: Any, doors: Any, listed: Any) -> None:
    """Fills `listed` with the number of moves and doors, and then the label and the action of each."""
    count = 0
    for direction in range(len(DIRECTIONS)):
        if beside[direction] in (FLOOR, OPEN_DOOR, EXIT):
            count += 1
            listed[2 * count - 1], listed[2 * count] = direction, MOVE + direction
    for door in doors:
        if door.label != NO_LABEL:
            count += 1
            listed[2 * count - 1] = door.label
            listed[2 * count] = compiled_door_action(door.number - 1, not door.closed)
    listed[0] = count


@memoised
def _choice(label: int, action: int) -> Choice:
    return Choice(LABELS[label], action)


@memoised
def _choices(listed: bytes) -> tuple[Choice, ...]:
    pairs = listed[1 : 1 + 2 * listed[0]]
    return (*map(_choice, pairs[::2], pairs[1::2]), *ALWAYS_LEGAL)


def named_choices(listed: NDArray[np.uint8]) -> list[tuple[Choice, ...]]:
    """For each row that `list_choices` filled."""
    return list(map(_choices, listed.view(f"V{listed.shape[1]}").ravel().tolist()))
