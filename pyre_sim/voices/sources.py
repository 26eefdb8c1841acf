"""Who tells the agent what: where signs and people are, what each could know, and which one is heard.

A message names one or two of the open ways, and gives each a verdict. The ways are drawn with no regard to the
verdicts, so how often a direction is named, and in which place, says nothing of where the exit is.
"""

from typing import Any

import numpy as np

from pyre_sim.building.world import own_record
from pyre_sim.compiled import kernel, mix, rule, uniform
from pyre_sim.pyre import state as s
from pyre_sim.pyre.paths import measure_distances

NOBODY, SIGN, OLD_SIGN, CALM_PERSON, FRIGHTENED_PERSON, ANNOUNCEMENT = range(6)
"""The sources."""
RIGHT, WRONG, FIRE = range(3)
"""The verdicts on a way: it leads to the nearest exit, it does not, or it does not and is on fire."""
NO_WAY = -1

SIGN_SHARE = 0.35
"""Of the corridor cells. Every junction and doorway has a sign."""
PERSON_SHARE = 0.2
"""Of the other floor cells."""
OLD_SHARE, FRIGHTENED_SHARE = 0.1, 0.15
MISTAKES = np.array([0.0, 0.0, 0.5, 0.02, 0.35, 0.0])
"""By source: the chance that it takes another way for the right one."""
ONE_WAY_SHARE = 0.2
EARSHOT = 3
SEES_FIRE_WITHIN = 4
ANNOUNCED_EVERY = 10
THREATENED_WITHIN = 2

PLACING_DRAWS, SPEAKING_DRAWS = 101, 102
BELIEF, OTHER_WAY, FIRST_WAY, SECOND_WAY, HOW_MANY, WORDS = range(6)
"""What each of a message's draws decides."""

VOICES = own_record(
    [
        ("planned_distance", "i2", (s.SMALL_GRID,)),
        ("source", "u1", (s.SMALL_GRID,)),
        # A bit for each side of the building whose exit has fire near it.
        *[(name, "u1") for name in ("threatened", "announced")],
    ],
    __file__,
)
MESSAGE = np.dtype([("source", "i8"), ("ways", "i8", (2,)), ("verdicts", "i8", (2,)), ("words", "u8")])


@rule
def is_open(state: s.State, at: int) -> bool:
    return not s.is_solid(state.cell[at])


@rule
def source_for(state: s.State, at: int) -> int:
    key = mix(mix(state.seed, PLACING_DRAWS), at)
    sign = OLD_SIGN if uniform(key, 0) < OLD_SHARE else SIGN
    if state.cell[at] in (s.OPEN_DOOR, s.CLOSED_DOOR):
        return sign
    if state.cell[at] != s.FLOOR:
        return NOBODY
    if state.zone[at] == s.CORRIDOR_ZONE:
        ways = 0
        for beside in s.neighbours(state, at):
            ways += is_open(state, beside)
        return sign if ways > 2 or uniform(key, 1) < SIGN_SHARE else NOBODY
    if uniform(key, 1) < PERSON_SHARE:
        return FRIGHTENED_PERSON if uniform(key, 0) < FRIGHTENED_SHARE else CALM_PERSON
    return NOBODY


@kernel
def place_all(states: Any, owns: Any, scratches: Any, rows: Any) -> None:
    """Signs and people know the building as it was before the fire, and never learn that an exit is lost."""
    for row in rows:
        state, own = states[row], owns[row]
        measure_distances(state, scratches[0])
        for at in range(s.grid_size(state)):
            own.planned_distance[at], own.source[at] = state.distance[at], source_for(state, at)


@rule
def side_of(state: s.State, way_out: int) -> int:
    """The outer wall that an exit is in, as an index in DIRECTIONS."""
    x, y = way_out % state.stride - 1, way_out // state.stride - 1
    return 3 if x == 0 else 2 if x == state.width - 1 else 0 if y == 0 else 1


@rule
def threatened_sides(state: s.State) -> int:
    sides = 0
    for way_out in state.exits[: state.exit_count]:
        near = state.cell[way_out] != s.EXIT
        for at in state.flames[: state.flame_count]:
            near |= state.fire[at] >= s.BURNING and s.manhattan(state, at, way_out) <= THREATENED_WITHIN
        sides |= int(near) << side_of(state, way_out)
    return sides


@kernel
def follow_fire_all(states: Any, owns: Any, rows: Any) -> None:
    """The fire drives people off and burns signs. An announcement is read from a report that is a round old."""
    for row in rows:
        state, own = states[row], owns[row]
        for at in state.flames[: state.flame_count]:
            own.source[at] = NOBODY
        if (state.steps + 1) % ANNOUNCED_EVERY == 0:
            own.announced, own.threatened = own.threatened, threatened_sides(state)


@rule
def nth_way(ways: int, draw: float) -> int:
    """One of the directions whose bits are set, each equally likely."""
    count = 0
    for way in range(4):
        count += ways >> way & 1
    left = int(draw * count)
    for way in range(4):
        left -= ways >> way & 1
        if left < 0:
            return way
    return NO_WAY


@rule
def name_ways(ways: int, key: Any, message: Any) -> None:
    first = nth_way(ways, uniform(key, FIRST_WAY))
    second = nth_way(ways & ~(1 << first), uniform(key, SECOND_WAY))
    message.ways[0], message.ways[1] = first, NO_WAY if uniform(key, HOW_MANY) < ONE_WAY_SHARE else second
    message.words = mix(key, WORDS)


@rule
def speaker(state: s.State, own: Any) -> int:
    """The place of the sign on the agent's own cell, else of the nearest person in sight and earshot, else 0."""
    if own.source[state.at] != NOBODY:
        return state.at
    for at in state.in_sight[: state.sight_count]:
        if own.source[at] >= CALM_PERSON and s.manhattan(state, at, state.at) <= EARSHOT:
            return at
    return 0


@rule
def sees_fire(state: s.State, person: int, way: int) -> bool:
    """Whether flames that are near the person lie straight along `way` from the agent."""
    at = s.neighbours(state, state.at)[way]
    while is_open(state, at) and s.manhattan(state, at, person) <= SEES_FIRE_WITHIN:
        if state.fire[at] >= s.BURNING:
            return True
        at = s.neighbours(state, at)[way]
    return False


@rule
def give_directions(state: s.State, own: Any, place: int, message: Any) -> None:
    ways = right = 0
    for way, beside in enumerate(s.neighbours(state, state.at)):
        ways |= int(own.planned_distance[beside] < s.FAR) << way
        right |= int(own.planned_distance[beside] < own.planned_distance[state.at]) << way
    if not right:
        return
    # Keyed by the two places, so asking again gives the same answer.
    key = mix(mix(state.seed, SPEAKING_DRAWS), place * s.SMALL_GRID + state.at)
    message.source = own.source[place]
    if ways != right and uniform(key, BELIEF) < MISTAKES[message.source]:
        right = 1 << nth_way(ways & ~right, uniform(key, OTHER_WAY))
    name_ways(ways, key, message)
    for slot, way in enumerate(message.ways):
        if way != NO_WAY and not right >> way & 1:
            burning = message.source >= CALM_PERSON and sees_fire(state, place, way)
            message.verdicts[slot] = FIRE if burning else WRONG


@rule
def announce(state: s.State, own: Any, message: Any) -> None:
    """Its directions are sides of the building, wherever the agent is."""
    sides = 0
    for way_out in state.exits[: state.exit_count]:
        sides |= 1 << side_of(state, way_out)
    message.source = ANNOUNCEMENT
    name_ways(sides, mix(mix(state.seed, SPEAKING_DRAWS), -state.steps), message)
    for slot, side in enumerate(message.ways):
        if side != NO_WAY and own.announced >> side & 1:
            message.verdicts[slot] = FIRE


@kernel
def hear_all(states: Any, owns: Any, rows: Any, messages: Any) -> None:
    """`messages` start as zeros: nobody, and every way RIGHT."""
    for index, row in enumerate(rows):
        state, own = states[row], owns[row]
        if state.ending:
            continue
        message, place = messages[index], speaker(state, own)
        if own.announced != 0 and state.steps % ANNOUNCED_EVERY == 0:
            announce(state, own, message)
        elif place:
            give_directions(state, own, place, message)
