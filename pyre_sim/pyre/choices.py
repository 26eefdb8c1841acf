"""The actions that can succeed now, each under a one-word label."""

from pyre_sim.pyre.actions import LOOK, MOVE, WAIT, door_action
from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.percept import ByDirection, Door, Percept
from pyre_sim.pyre.state import DIRECTIONS, EXIT, FLOOR, OPEN_DOOR
from pyre_sim.world import Choice

LOOK_LABELS = ("U", "V", "X", "Y")
"""Not N, S, E and W, which the brief style writes for directions, and a model would copy."""
SPARE_LABELS = tuple("ABCDFGHJKLM")
"""Twelve cells are within reach, and the first door never needs a spare label."""
LABELS = (*DIRECTIONS, "open", "close", *SPARE_LABELS, *LOOK_LABELS, "wait")

LABEL_GUIDE = "Name a way to go or open it, or wait. U V X Y look N S E W."

ALWAYS_LEGAL = (*(Choice(label, LOOK + direction) for direction, label in enumerate(LOOK_LABELS)), Choice("wait", WAIT))


def labelled_doors(doors_in_reach: tuple[Door, ...]) -> list[tuple[str, Door]]:
    """A closed door that bars a move takes that move's label."""
    spare = iter(SPARE_LABELS)
    labelled: dict[str, Door] = {}
    for door in doors_in_reach:
        word = "close" if not door.closed else door.offset.direction if door.offset.distance == 1 else "open"
        labelled[next(spare) if word in labelled else word] = door
    return list(labelled.items())


@memoised
def move_choices(beside: ByDirection) -> tuple[Choice, ...]:
    return tuple(
        Choice(name, MOVE + direction)
        for direction, name in enumerate(DIRECTIONS)
        if beside[direction] in (FLOOR, OPEN_DOOR, EXIT)
    )


@memoised
def door_choices(doors_in_reach: tuple[Door, ...]) -> tuple[Choice, ...]:
    labelled = labelled_doors(doors_in_reach)
    return tuple(Choice(label, door_action(door.number - 1, not door.closed)) for label, door in labelled)


def legal_choices(percept: Percept) -> tuple[Choice, ...]:
    return move_choices(percept.beside) + door_choices(percept.doors_in_reach) + ALWAYS_LEGAL
