"""What an agent perceives of people. The prompts and the encoding say no more than this."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.crowd import people as p
from pyre_sim.pyre.percept import Offset
from pyre_sim.world import Rows

HURT_BELOW = 50


class Person(NamedTuple):
    status: int
    offset: Offset
    hurt: bool


class Options(NamedTuple):
    """A row per episode."""

    blocked: NDArray[np.bool_]
    """For each direction, whether a person stops the move."""
    can_call: NDArray[np.bool_]


def options(states: NDArray[Any], crowds: NDArray[Any], scratch: NDArray[Any], rows: Rows) -> Options:
    found = Options(np.empty((len(rows), 4), np.bool_), np.empty(len(rows), np.bool_))
    p.note_options_all(states, crowds, scratch, rows, *found)
    return found


def people_in_sight(states: NDArray[Any], crowds: NDArray[Any], rows: Rows) -> list[tuple[Person, ...]]:
    """Nearest first, and followers last. The order owes nothing to who is out of sight."""
    at, status, cells = crowds["at"][rows], crowds["status"][rows], states["in_sight"][rows]
    cells[np.arange(cells.shape[1]) >= states["sight_count"][rows, None]] = 0
    seen = (status >= p.CALM) & (status <= p.FOLLOWING) & (at[:, :, None] == cells[:, None]).any(axis=2)
    stride, agent = states["stride"][rows, None], states["at"][rows, None]
    dx, dy, hurt = at % stride - agent % stride, at // stride - agent // stride, crowds["health"][rows] < HURT_BELOW
    people: list[list[Person]] = [[] for _ in rows]
    columns = (column[seen].tolist() for column in (status, dx, dy, hurt))
    for index, kind, x, y, is_hurt in zip(np.nonzero(seen)[0].tolist(), *columns, strict=True):
        people[index].append(Person(kind, Offset(x, y), is_hurt))
    return [tuple(sorted(listed, key=_order)) for listed in people]


def _order(person: Person) -> tuple[bool, int, Person]:
    return person.status == p.FOLLOWING, person.offset.distance, person
