"""The record of an episode's people, and what the agent can do about those near it."""

from typing import Any

import numpy as np

from pyre_sim.building.world import own_record
from pyre_sim.compiled import kernel, shared
from pyre_sim.pyre.actions import door_action
from pyre_sim.pyre.sight import SIGHT_BY_SMOKE
from pyre_sim.pyre.state import (
    CLOSED_DOOR,
    FACTS,
    FAR,
    SMALL_GRID,
    WALL,
    Scratch,
    State,
    is_solid,
    manhattan,
    neighbours,
    smoke_level,
)

Crowd = Any
"""One record of CROWD."""

STATUSES = ("absent", "calm", "panicking", "rival", "following", "led_out", "escaped", "dead")
ABSENT, CALM, PANICKING, RIVAL, FOLLOWING, LED_OUT, ESCAPED, DEAD = range(len(STATUSES))

MOST_CIVILIANS = 6
THE_RIVAL = MOST_CIVILIANS
"""The rival's place in each array of people, after the civilians."""
MOST_PEOPLE = MOST_CIVILIANS + 1

CALL = door_action(999_999, False)
"""The first code after those of the doors that an answer can name."""
CALL_REACH = 3

AS_IN_PYRE, BLOCKED, ANSWERED, UNANSWERED = range(4)
"""What came of the agent's last action."""

CROWD = own_record(
    [
        ("panic_chance", "f8"),
        ("action", "i8"),
        ("health", "f4", (MOST_PEOPLE,)),
        ("at", "i8", (MOST_PEOPLE,)),
        *[(name, "i8") for name in ("civilians", "result", "jam_left", "rival_exit")],
        ("rival_route", "i2", (SMALL_GRID,)),
        ("status", "u1", (MOST_PEOPLE,)),
        ("just_called", "u1", (MOST_PEOPLE,)),
        ("shoved", "?"),
    ],
    __file__,
)

CROWD_FACTS = np.dtype(
    [
        *[(name, FACTS[name]) for name in FACTS.names or ()],
        *[(name, "i4") for name in ("followers_before", "followers", "led_out")],
    ],
    align=True,
)


@shared
def is_inside(status: int) -> bool:
    return CALM <= status <= FOLLOWING


@shared
def can_enter(cell: int) -> bool:
    return not is_solid(cell) and cell != CLOSED_DOOR


@shared
def is_blocked(state: State, crowd: Crowd, direction: int) -> bool:
    """Whether a person is all that stops this move. Followers make way."""
    target, taken = neighbours(state, state.at)[direction], False
    for person in range(MOST_PEOPLE):
        taken |= crowd.at[person] == target and CALM <= crowd.status[person] <= RIVAL
    return taken and can_enter(state.cell[target])


@shared
def measure_walks(state: State, scratch: Scratch, limit: int, opening_doors: bool) -> None:
    """Fills `scratch.walk` with the steps from the agent. A walk may end on rubble or in a closed door."""
    for at in range(len(scratch.walk)):
        scratch.walk[at] = FAR
    scratch.walk[state.at], scratch.queue[0] = 0, state.at
    head, tail = 0, 1
    while head < tail and scratch.walk[scratch.queue[head]] < limit:
        at = scratch.queue[head]
        head += 1
        for beside in neighbours(state, at):
            cell = state.cell[beside]
            if scratch.walk[beside] == FAR and cell != WALL:
                scratch.walk[beside] = scratch.walk[at] + 1
                scratch.queue[tail] = beside
                tail += can_enter(cell) or (opening_doors and cell == CLOSED_DOOR)


@shared
def is_waiting(status: int) -> bool:
    return status in (CALM, PANICKING)


@shared
def would_answer(state: State, crowd: Crowd, scratch: Scratch) -> int:
    """A bit for each civilian that a call would reach. No walk is longer than the sight range, so all are in sight."""
    reach, near = min(CALL_REACH, SIGHT_BY_SMOKE[smoke_level(state.smoke[state.at])]), False
    for person in range(crowd.civilians):
        near |= is_waiting(crowd.status[person]) and manhattan(state, crowd.at[person], state.at) <= reach
    if not near:
        return 0
    measure_walks(state, scratch, reach, False)
    answering = 0
    for person in range(crowd.civilians):
        if is_waiting(crowd.status[person]) and scratch.walk[crowd.at[person]] <= reach:
            answering |= 1 << person
    return answering


@kernel
def note_options_all(states: Any, crowds: Any, scratches: Any, rows: Any, blocked: Any, can_call: Any) -> None:
    for index, row in enumerate(rows):
        for direction in range(4):
            blocked[index, direction] = is_blocked(states[row], crowds[row], direction)
        can_call[index] = would_answer(states[row], crowds[row], scratches[0]) != 0
