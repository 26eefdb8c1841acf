"""The scripted policies. The explorer and the oracle are Pyre's, with a detour for people."""

from typing import Any

import numpy as np

from pyre_sim.compiled import kernel, shared
from pyre_sim.crowd.people import CALL, Crowd, can_enter, is_blocked, is_waiting, measure_walks, would_answer
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import MOVE, WAIT, compiled_door_action
from pyre_sim.pyre.paths import BARRED, flood
from pyre_sim.pyre.scripted import door_index, pick
from pyre_sim.pyre.sight import SIGHT_BY_SMOKE
from pyre_sim.pyre.state import FAR, Scratch, State, neighbours

POLICIES = ("wait", "random", "explorer", "oracle")
CLEAR_SIGHT = SIGHT_BY_SMOKE[0]

# How the oracle judges a detour.
FIRE_STEPS_PER_CELL = 2
GRACE_STEPS = 2
"""It will still use a cell for so long after the fire has reached it."""
SPARE_STEPS = 4
LEAST_HEALTH = 60.0


@kernel
def random_all(states: Any, crowds: Any, scratches: Any, rows: Any, actions: Any) -> None:
    """Uniform over the open moves, and a call if one would be answered."""
    listed = np.empty(5, np.int64)
    for index, row in enumerate(rows):
        state, crowd, count = states[row], crowds[row], 0
        for direction, beside in enumerate(neighbours(state, state.at)):
            listed[count] = MOVE + direction
            count += can_enter(state.cell[beside]) and not is_blocked(state, crowd, direction)
        listed[count] = CALL
        count += would_answer(state, crowd, scratches[0]) != 0
        actions[index] = listed[pick(state, count)] if count else WAIT


@shared
def note_deadlines(state: State, scratch: Scratch, fire_walk: Any, deadline: Any) -> None:
    """For each cell, the most steps from now at which one can stand there and still beat the fire to an exit."""
    for at in range(s.grid_size(state)):
        fire_walk[at], deadline[at] = BARRED if s.is_solid(state.cell[at]) else FAR, -1
    for index in range(state.flame_count):
        scratch.queue[index], fire_walk[state.flames[index]] = state.flames[index], 0
    flood(state, fire_walk, scratch.queue, state.flame_count)
    changed = True
    while changed:
        changed = False
        for at in range(state.first_open, state.last_open + 1):
            if s.is_solid(state.cell[at]):
                continue
            north, south, east, west = neighbours(state, at)
            latest = max(deadline[north], deadline[south], deadline[east], deadline[west]) - 1
            if state.cell[at] == s.EXIT:
                latest = state.max_steps - state.steps - SPARE_STEPS
            latest = min(latest, FIRE_STEPS_PER_CELL * fire_walk[at] + GRACE_STEPS)
            if latest > deadline[at]:
                deadline[at], changed = latest, True


@shared
def first_step(state: State, scratch: Scratch, goal: int) -> int:
    """The action that starts a shortest walk to `goal`, which `measure_walks` has reached."""
    while scratch.walk[goal] > 1:
        for beside in neighbours(state, goal):
            if scratch.walk[beside] == scratch.walk[goal] - 1 and not s.is_solid(state.cell[beside]):
                goal = beside
                break
    if state.cell[goal] == s.CLOSED_DOOR:
        return compiled_door_action(door_index(state, goal), False)
    direction = 0
    while neighbours(state, state.at)[direction] != goal:
        direction += 1
    return MOVE + direction


@shared
def nearest_waiting(crowd: Crowd, scratch: Scratch, deadline: Any) -> int:
    """The cell of the nearest civilian who can be reached in time, or 0. Ties go to the first in reading order."""
    best, shortest = 0, FAR
    for person in range(crowd.civilians):
        at = crowd.at[person]
        walk = scratch.walk[at]
        in_time = is_waiting(crowd.status[person]) and walk + SPARE_STEPS <= deadline[at]
        if in_time and (walk < shortest or (walk == shortest and at < best)):
            best, shortest = at, walk
    return best


@kernel
def detour_all(states: Any, crowds: Any, scratches: Any, rows: Any, privileged: bool, actions: Any) -> None:
    """Changes the `actions` of Pyre's explorer or oracle. The explorer fetches only those it sees, in clear air."""
    scratch = scratches[0]
    fire_walk = np.empty(len(scratch.walk), np.int16)
    deadline = np.full(len(scratch.walk), FAR, np.int64)
    for index, row in enumerate(rows):
        state, crowd, reach = states[row], crowds[row], 0
        if would_answer(state, crowd, scratch):
            actions[index] = CALL
            continue
        if privileged and state.health >= LEAST_HEALTH:
            note_deadlines(state, scratch, fire_walk, deadline)
            reach = FAR
        elif not privileged and s.smoke_level(state.smoke[state.at]) == 0:
            reach = CLEAR_SIGHT
        measure_walks(state, scratch, reach, True)
        goal = nearest_waiting(crowd, scratch, deadline)
        if goal:
            actions[index] = first_step(state, scratch, goal)
        if actions[index] < WAIT and is_blocked(state, crowd, actions[index] - MOVE):
            actions[index] = WAIT
