"""What the styles of text have in common."""

from typing import NamedTuple

import numpy as np

from pyre_sim.rescue import state as s
from pyre_sim.world import Memory

MOST_LANDMARKS = 5

NAMES = {
    s.EMPTY: "floor",
    s.WALL: "wall",
    s.LOCKED_DOOR: "locked door",
    s.CLOSED_DOOR: "door",
    s.OPEN_DOOR: "doorway",
    s.LOCKED_CUPBOARD: "locked cupboard",
    s.BARE_CUPBOARD: "empty cupboard",
    s.FULL_CUPBOARD: "cupboard with a keycard",
    s.KEY: "key",
    s.PERSON: "person",
    s.EXIT: "exit",
    s.FIRE: "fire",
}
READINGS = {0: "unchecked", s.HOT: "hot", s.COLD: "cold"}
STARTS = {"ahead": "going ahead", "door": "through the door", "left": "turning left", "right": "turning right"}
SIDES = ("ahead", "right", "behind", "left")
"""By quarter turns to the right."""


class Sighting(NamedTuple):
    tile: int
    chain: int
    sides: tuple[tuple[int, str], ...]
    """How many tiles it lies to each side of the agent, as the crow flies."""


def sightings(percept: s.State) -> list[Sighting]:
    """All that is in sight but floor, walls and the agent's own tile, nearest first. Only the nearest fire."""
    heading, found = percept["heading"], []
    cells = np.rot90(percept["cell"] + s.WINDOW, heading)
    for row, column in np.argwhere(np.rot90(percept["in_sight"], heading)).tolist():
        cell, ahead, right = cells[row, column], s.SIGHT - row, column - s.SIGHT
        sides = tuple((far, side) for far, side in zip((ahead, right, -ahead, -right), SIDES, strict=True) if far > 0)
        if sides and percept["known"][cell] not in (s.EMPTY, s.WALL):
            found.append(Sighting(int(percept["known"][cell]), int(percept["known_chain"][cell]), sides))
    found.sort(key=lambda seen: sum(far for far, _ in seen.sides))
    flames = [seen for seen in found if seen.tile == s.FIRE]
    return [seen for seen in found if seen not in flames[1:]]


def reading(percept: s.State, remembers: bool) -> int:
    """The temperature reading of the door ahead. Without memory it lasts for one observation."""
    fresh = percept["action"] == s.CHECK and percept["worked"]
    return int(percept["reading"][s.beside(percept)]) if percept["possible"][s.CHECK] and (remembers or fresh) else 0


def walks(percept: s.State) -> dict[str, int]:
    """How often the agent has entered each neighbouring tile that is open now."""
    cells = {side: s.beside(percept, turns) for turns, side in enumerate(SIDES)}
    return {side: int(percept["walks"][cell]) for side, cell in cells.items() if s.PASSABLE[percept["known"][cell]]}


def ways(percept: s.State, goal: int) -> dict[str, int]:
    """The moves to the nearest goal of a kind, by each way of starting that leads to one."""
    names = ("door" if percept["possible"][s.CHECK] else "ahead", "left", "right")
    return {name: moves for name, moves in zip(names, percept["moves_to"][goal].tolist(), strict=True) if moves < s.FAR}


def goals(percept: s.State, memory: Memory) -> list[int]:
    """The kinds of goal that matter now and can be reached. To save tokens, `map` memory has only the first."""
    wanted = s.SEARCHING if percept["missing"] else s.LEAVING
    known = [goal for goal in wanted if percept["arrived"][goal] or ways(percept, goal)]
    return known if memory == "routes" else known[:1]


def landmarks(percept: s.State) -> list[Sighting]:
    """The nearest thing in sight of each kind that matters."""
    nearest: dict[int, Sighting] = {}
    for seen in sightings(percept):
        if seen.tile != s.BARE_CUPBOARD:
            nearest.setdefault(seen.tile, seen)
    return list(nearest.values())[:MOST_LANDMARKS]
