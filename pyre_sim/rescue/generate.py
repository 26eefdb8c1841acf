"""Levels: drawn from the seed, and kept only once the oracle has won them."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple, TypeVar

import numpy as np

from pyre_sim.array_world import States, draws
from pyre_sim.records import copies, overwrite
from pyre_sim.rescue import state as s
from pyre_sim.rescue.rules import PEOPLE_PURPOSE
from pyre_sim.rescue.scripted import solve_all
from pyre_sim.world import Ending


class Level(NamedTuple):
    rooms: int
    people: int
    decoy_cupboards: int
    useless_keys: int
    fire_period: int
    """Steps between the fire's advances. 0 for no fire."""
    step_limit: int


LEVELS = {
    "easy": Level(rooms=2, people=1, decoy_cupboards=0, useless_keys=0, fire_period=0, step_limit=40),
    "medium": Level(rooms=4, people=2, decoy_cupboards=0, useless_keys=1, fire_period=15, step_limit=70),
    "hard": Level(rooms=5, people=3, decoy_cupboards=1, useless_keys=1, fire_period=15, step_limit=110),
}
LOCK_CHANCE = 0.5
ORACLE_SHARE = 0.75
"""The oracle must win in this share of the step limit. The rest is for looking round and checking doors."""
DRAWS_PER_LAYOUT = 96

_CENTRES = [s.cell_at(2 + s.PITCH * x, 2 + s.PITCH * y) for y in range(s.LATTICE) for x in range(s.LATTICE)]
_STRIDES: list[int] = s.STRIDES.tolist()
_WEST = _STRIDES[s.HEADINGS.index("west")]
_FLOOR = [dy * s.SIDE + dx for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
_CORNERS = [dy * s.SIDE + dx for dy in (-1, 1) for dx in (-1, 1)]

Option = TypeVar("Option")


class _NoSpaceError(Exception):
    """The layout so far leaves nowhere for the next thing."""


class _Builder:
    """Lays out one record. A room is named by its centre cell."""

    def __init__(self, state: s.State, luck: Iterator[float]) -> None:
        self.state = state
        self.luck = luck
        self.tile = state["tile"]
        self.chain = state["chain"]
        self.routes: dict[int, list[int]] = {}
        """For each room, the rooms from the start to it."""
        self.thresholds: set[int] = set()
        """The cells beside a door or an exit, where a cupboard would block the way."""

    def pick(self, options: Sequence[Option]) -> Option:
        if not options:
            raise _NoSpaceError
        return options[int(next(self.luck) * len(options))]

    def add_room(self, room: int, route: list[int]) -> None:
        self.routes[room] = [*route, room]
        self.tile[[room + offset for offset in _FLOOR]] = s.EMPTY

    def pierce(self, room: int, stride: int, tile: int) -> int:
        cell = room + 2 * stride + self.pick((-1, 0, 1)) * (s.SIDE if abs(stride) == 1 else 1)
        self.tile[cell] = tile
        self.thresholds |= {cell - stride, cell + stride}
        return cell

    def outer_walls(self, rooms: Sequence[int]) -> list[tuple[int, int]]:
        return [(room, stride) for room in rooms for stride in _STRIDES if room + s.PITCH * stride not in self.routes]

    def grow(self) -> tuple[int, list[int]]:
        """Adds a room. Returns its door, and the route to the near side of it."""
        walls = self.outer_walls(list(self.routes))
        room, stride = self.pick([(room, stride) for room, stride in walls if room + s.PITCH * stride in _CENTRES])
        self.add_room(room + s.PITCH * stride, self.routes[room])
        return self.pierce(room, stride, s.CLOSED_DOOR), self.routes[room]

    def place(self, room: int, tile: int, chain: int = s.NO_CHAIN) -> int:
        cells = [room + offset for offset in _FLOOR]
        if tile in (s.LOCKED_CUPBOARD, s.FULL_CUPBOARD):
            cells = [room + offset for offset in _CORNERS if room + offset not in self.thresholds]
        cell = self.pick([cell for cell in cells if self.tile[cell] == s.EMPTY and cell != self.state["cell"]])
        self.tile[cell], self.chain[cell] = tile, chain
        return cell

    def late_on(self, route: list[int]) -> int:
        """A room from the second half of the route, weighted by the square of its position in that half."""
        return self.pick([room for rank, room in enumerate(route[len(route) // 2 :], 1) for _ in range(rank**2)])

    def hide_card(self, room: int, chain: int) -> None:
        locked = next(self.luck) < LOCK_CHANCE
        self.place(room, s.LOCKED_CUPBOARD if locked else s.FULL_CUPBOARD, chain)
        if locked:
            self.place(self.late_on(self.routes[room]), s.KEY, chain)

    def build(self, level: Level) -> None:
        state = self.state
        self.tile[:], self.chain[:] = s.WALL, s.NO_CHAIN
        start = self.pick(_CENTRES[:: s.LATTICE])
        self.add_room(start, [])
        doors = [self.grow() for _ in range(level.rooms - 1)]
        safe = list(self.routes)
        if level.fire_period:
            # The last room is a dead end, so no route passes through it.
            self.place(safe.pop(), s.FIRE)
        state["cell"] = self.pierce(start, _WEST, s.EXIT) - _WEST
        self.pierce(*self.pick(self.outer_walls(safe[1:])), s.EXIT)
        for chain, (door, route) in enumerate(found for found in doors if next(self.luck) < LOCK_CHANCE):
            self.tile[door], self.chain[door] = s.LOCKED_DOOR, chain
            self.hide_card(self.late_on(route), chain)
        for decoy in range(level.decoy_cupboards):
            self.hide_card(self.pick(safe), s.FIRST_DECOY + decoy)
        for _ in range(level.useless_keys):
            self.place(self.pick(safe), s.KEY)
        for person in range(level.people):
            state["people"][person] = self.place(self.pick(safe), s.PERSON)


def brief_agent(state: s.State, step_limit: int) -> None:
    """Sets what the agent knows before its first look."""
    state["known"], state["known_chain"] = s.UNKNOWN, s.NO_CHAIN
    state["missing"], state["step_limit"] = np.count_nonzero(state["people"]), step_limit
    state["action"], state["worked"] = s.WAIT, True
    state["walks"][state["cell"]] = 1


def _lay_out(state: s.State, level: Level, luck: list[float]) -> bool:
    try:
        _Builder(state, iter(luck)).build(level)
    except _NoSpaceError:
        return False
    state["fire_period"] = level.fire_period
    brief_agent(state, level.step_limit)
    return True


def generate(states: States, level: Level) -> None:
    wanted = np.arange(len(states))
    for purpose in count(PEOPLE_PURPOSE + 1):
        if not len(wanted):
            return
        drafts = copies(states, wanted)
        lucks = draws(drafts, DRAWS_PER_LAYOUT, purpose=purpose).tolist()
        built = np.flatnonzero([_lay_out(draft, level, luck) for draft, luck in zip(drafts, lucks, strict=True)])
        trials = copies(drafts, built)
        solve_all(trials, np.zeros(len(trials), s.EVENTS))
        won = built[(trials["ending"] == Ending.SUCCESS) & (trials["steps"] <= ORACLE_SHARE * level.step_limit)]
        overwrite(states, wanted[won], copies(drafts, won))
        wanted = np.delete(wanted, won)
