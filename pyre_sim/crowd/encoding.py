"""Pyre's egocentric encoding, and then the people in sight."""

import numpy as np

from pyre_sim.crowd import people as p
from pyre_sim.crowd.sightings import Options, Person
from pyre_sim.pyre.encodings import egocentric
from pyre_sim.pyre.sight import SIGHT_BY_SMOKE
from pyre_sim.world import Encoded

KINDS = p.FOLLOWING - p.CALM + 1
DX, DY, HURT, PERSON_SIZE = range(KINDS, KINDS + 4)
"""A person is a flag for each status, an offset, and whether they are hurt."""

BLOCKED_AT = egocentric.ENCODING.size
CAN_CALL_AT = BLOCKED_AT + 4
PEOPLE_AT = CAN_CALL_AT + 1
CALL_SLOT = egocentric.ENCODING.slots
ENCODING = egocentric.ENCODING._replace(size=PEOPLE_AT + p.MOST_PEOPLE * PERSON_SIZE, slots=CALL_SLOT + 1)


def add_people(out: Encoded, people: list[tuple[Person, ...]], options: Options) -> None:
    """`out` has Pyre's part filled in, and zeros after it."""
    out.observations[:, BLOCKED_AT:CAN_CALL_AT] = options.blocked
    out.observations[:, CAN_CALL_AT] = options.can_call
    out.masks[:, :4] &= ~options.blocked
    out.actions[:, CALL_SLOT], out.masks[:, CALL_SLOT] = p.CALL, options.can_call
    table = np.zeros((len(people), p.MOST_PEOPLE, PERSON_SIZE), np.float32)
    for index, listed in enumerate(people):
        for numbers, (status, offset, hurt) in zip(table[index], listed, strict=False):
            numbers[status - p.CALM], numbers[HURT] = 1, hurt
            numbers[DX], numbers[DY] = offset.dx / SIGHT_BY_SMOKE[0], offset.dy / SIGHT_BY_SMOKE[0]
    out.observations[:, PEOPLE_AT:] = table.reshape(len(people), p.MOST_PEOPLE * PERSON_SIZE)
