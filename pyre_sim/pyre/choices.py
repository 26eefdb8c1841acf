"""The actions that can succeed now, each under a one-word label."""

from pyre_sim.pyre.actions import DOOR_REACH, LOOK, MOVE, WAIT, door_action
from pyre_sim.pyre.percept import Door, Percept
from pyre_sim.pyre.state import DIRECTIONS, EXIT, FLOOR, OPEN_DOOR
from pyre_sim.world import Choice

LOOK_LABELS = ("U", "V", "X", "Y")
"""Not N, S, E and W, which the brief style writes for directions, and a model would copy."""
SPARE_LABELS = tuple("ABCDFGHJKLM")
"""Twelve cells are within reach, and the first door never needs a spare label."""
LABELS = (*DIRECTIONS, "open", "close", *SPARE_LABELS, *LOOK_LABELS, "wait")

LABEL_GUIDE = "Name a way to go or open it, or wait. U V X Y look N S E W."

_ALWAYS = (*(Choice(label, LOOK + direction) for direction, label in enumerate(LOOK_LABELS)), Choice("wait", WAIT))


def labelled_doors(percept: Percept) -> list[tuple[str, Door]]:
    """The doors within reach. A closed door that bars a move takes that move's label."""
    spare = iter(SPARE_LABELS)
    labelled: dict[str, Door] = {}
    for door in percept.doors:
        if 0 < door.offset.distance <= DOOR_REACH:
            word = "close" if not door.closed else door.offset.direction if door.offset.distance == 1 else "open"
            labelled[next(spare) if word in labelled else word] = door
    return list(labelled.items())


def legal_choices(percept: Percept) -> tuple[Choice, ...]:
    moves = (
        Choice(name, MOVE + direction)
        for direction, name in enumerate(DIRECTIONS)
        if percept.beside[direction] in (FLOOR, OPEN_DOOR, EXIT)
    )
    doors = (Choice(label, door_action(door.number - 1, not door.closed)) for label, door in labelled_doors(percept))
    return (*moves, *doors, *_ALWAYS)
