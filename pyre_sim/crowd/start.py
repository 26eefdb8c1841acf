"""Placing the rival and the civilians in an episode that Pyre has set up."""

from typing import Any

from pyre_sim.compiled import kernel, shared
from pyre_sim.crowd.difficulty import CrowdLevel
from pyre_sim.crowd.people import CALM, MOST_PEOPLE, PANICKING, RIVAL, THE_RIVAL, Crowd
from pyre_sim.crowd.rival import plan_route
from pyre_sim.pyre.draws import next_uniform
from pyre_sim.pyre.state import FAR, FLOOR, FUEL, FULL_HEALTH, Scratch, State, manhattan

CLEARANCE = 2
"""The least Manhattan distance from the agent."""
RIVAL_SPREAD = 3
"""The most by which the rival's walk to the exit differs from the agent's."""
ROOM_FUEL = FUEL.max()


@shared
def is_free(state: State, crowd: Crowd, at: int) -> bool:
    free = state.cell[at] == FLOOR and state.fire[at] == 0 and manhattan(state, at, state.at) >= CLEARANCE
    for person in range(MOST_PEOPLE):
        free &= crowd.at[person] != at
    return free


@shared
def place_rival(state: State, crowd: Crowd, scratch: Scratch) -> None:
    nearest, shortest = 0, FAR
    for index in range(state.exit_count):
        crowd.rival_exit = state.exits[index]
        plan_route(state, crowd, scratch)
        if crowd.rival_route[state.at] < shortest:
            nearest, shortest = crowd.rival_exit, crowd.rival_route[state.at]
    crowd.rival_exit = nearest
    plan_route(state, crowd, scratch)
    sites = 0
    for at in range(state.first_open, state.last_open + 1):
        scratch.queue[sites] = at
        sites += abs(crowd.rival_route[at] - shortest) <= RIVAL_SPREAD and is_free(state, crowd, at)
    if sites:
        crowd.at[THE_RIVAL], crowd.status[THE_RIVAL] = scratch.queue[int(next_uniform(state) * sites)], RIVAL


@shared
def place_civilian(state: State, crowd: Crowd, scratch: Scratch, person: int) -> None:
    """Every other one stands outside the rooms, where a person is in the way, if a cell there is free."""
    sites, rooms_too = 0, person % 2 == 0
    while sites == 0:
        for at in range(state.first_open, state.last_open + 1):
            scratch.queue[sites] = at
            sites += (rooms_too or FUEL[state.zone[at]] < ROOM_FUEL) and is_free(state, crowd, at)
        rooms_too = True
    crowd.at[person] = scratch.queue[int(next_uniform(state) * sites)]


@kernel
def populate_all(states: Any, crowds: Any, scratches: Any, rows: Any, level: CrowdLevel) -> None:
    for row in rows:
        state, crowd = states[row], crowds[row]
        crowd.civilians, crowd.panic_chance, crowd.jam_left = level.civilians, level.panic_chance, level.jam
        for person in range(MOST_PEOPLE):
            crowd.health[person] = FULL_HEALTH
        place_rival(state, crowd, scratches[0])
        for person in range(level.civilians):
            place_civilian(state, crowd, scratches[0], person)
            crowd.status[person] = PANICKING if next_uniform(state) < level.panicking_at_start else CALM
