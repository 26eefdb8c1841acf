"""One step of the building: fire, the agent's action, people."""

import numpy as np
from numpy.typing import NDArray

from pyre_sim.compiled import kernel, mix, rule, uniform
from pyre_sim.rescue import state as s
from pyre_sim.rescue.state import State
from pyre_sim.world import Ending

BACKDRAUGHT_ADVANCES = 3
PEOPLE_PERIOD = 4
PEOPLE_PURPOSE = 0
SUCCESS, DEATH, TIMEOUT = Ending.SUCCESS.value, Ending.DEATH.value, Ending.TIMEOUT.value


@rule
def room_corner(cell: int) -> int:
    """The northwest floor cell of the room that holds `cell`."""
    return cell - (cell // s.SIDE - s.MARGIN - 1) % s.PITCH * s.SIDE - (cell % s.SIDE - s.MARGIN - 1) % s.PITCH


@rule
def room_burns(state: State, cell: int) -> bool:
    corner, burns = room_corner(cell), False
    for place in range(s.ROOM * s.ROOM):
        burns |= state.tile[corner + place // s.ROOM * s.SIDE + place % s.ROOM] == s.FIRE
    return burns


@rule
def is_shut(tile: int) -> bool:
    return (tile == s.LOCKED_DOOR) | (tile == s.CLOSED_DOOR)


@kernel
def can(state: State, action: int, here: int, ahead: int, chain: int) -> bool:
    """Whether `action` succeeds on tile `here`, facing tile `ahead` of `chain`."""
    if action == s.FORWARD:
        return s.PASSABLE[ahead]
    if action == s.TAKE_KEY:
        return here == s.KEY
    if action == s.UNLOCK_CUPBOARD:
        return ahead == s.LOCKED_CUPBOARD and state.keys[chain] > 0
    if action == s.TAKE_CARD:
        return ahead == s.FULL_CUPBOARD
    if action == s.UNLOCK_DOOR:
        return ahead == s.LOCKED_DOOR and state.cards[chain] > 0
    if action == s.TALK:
        return here == s.PERSON
    if action == s.CHECK:
        return is_shut(ahead)
    return action != s.OPEN or ahead == s.CLOSED_DOOR


@kernel
def spread_fire(state: State) -> None:
    # UNKNOWN, which no true tile is, marks the newly lit so that they do not spread in turn.
    for cell in range(s.CELLS):
        if state.tile[cell] == s.FIRE:
            for stride in s.STRIDES:
                if state.tile[cell + stride] != s.WALL and state.tile[cell + stride] != s.FIRE:
                    state.tile[cell + stride] = s.UNKNOWN
    for cell in range(s.CELLS):
        if state.tile[cell] == s.UNKNOWN:
            state.tile[cell], state.chain[cell] = s.FIRE, s.NO_CHAIN


@rule
def move(state: State, action: int) -> None:
    if action == s.FORWARD:
        state.cell += s.STRIDES[state.heading]
        state.walks[state.cell] += 1
    else:
        state.heading = (state.heading + (1 if action == s.RIGHT else 3)) % 4
    for stride in s.STRIDES:
        if state.tile[state.cell + stride] == s.OPEN_DOOR:
            state.tile[state.cell + stride] = s.CLOSED_DOOR


@rule
def use_door(state: State, action: int, door: int) -> None:
    hot = room_burns(state, door + s.STRIDES[state.heading])
    if action == s.UNLOCK_DOOR:
        state.tile[door], state.cards[state.chain[door]] = s.CLOSED_DOOR, False
    elif action == s.CHECK:
        state.reading[door] = s.HOT if hot else s.COLD
    else:
        state.tile[door], state.reading[door], state.backdraught = s.OPEN_DOOR, 0, hot
        for _ in range(BACKDRAUGHT_ADVANCES if hot else 0):
            spread_fire(state)


@rule
def take_key(state: State) -> None:
    if state.chain[state.cell] != s.NO_CHAIN:
        state.keys[state.chain[state.cell]] = True
    state.tile[state.cell], state.chain[state.cell] = s.EMPTY, s.NO_CHAIN


@rule
def talk(state: State) -> None:
    for person in range(s.MOST_PEOPLE):
        if state.people[person] == state.cell:
            state.people[person], state.tile[state.cell] = s.NOWHERE, s.EMPTY
    state.missing -= 1
    state.following += 1


@rule
def act(state: State, action: int, ahead: int) -> None:
    if action < s.MOVES:
        move(state, action)
    elif action == s.TAKE_KEY:
        take_key(state)
    elif action == s.UNLOCK_CUPBOARD:
        state.tile[ahead], state.keys[state.chain[ahead]] = s.FULL_CUPBOARD, False
    elif action == s.TAKE_CARD:
        state.tile[ahead], state.cards[state.chain[ahead]] = s.BARE_CUPBOARD, True
    elif action == s.TALK:
        talk(state)
    elif action != s.WAIT:
        use_door(state, action, ahead)


@rule
def burn_or_wander(state: State, person: int, luck: float) -> None:
    cell = state.people[person]
    if state.tile[cell] == s.FIRE:
        state.people[person] = s.NOWHERE
        state.missing -= 1
        state.dead += 1
        return
    ways = 0
    for stride in s.STRIDES:
        ways += state.tile[cell + stride] == s.EMPTY
    to_skip = int(luck * ways)
    for stride in s.STRIDES:
        if state.tile[cell + stride] == s.EMPTY:
            if to_skip == 0:
                state.people[person] = cell + stride
                state.tile[cell], state.tile[cell + stride] = s.EMPTY, s.PERSON
            to_skip -= 1


@kernel
def step(state: State, action: int, event: State) -> None:
    """Plays the step that `steps` already counts."""
    if state.fire_period and state.steps % state.fire_period == 0:
        spread_fire(state)
    here, ahead = state.tile[state.cell], state.cell + s.STRIDES[state.heading]
    event.overtaken, event.reading = here == s.FIRE, state.reading[ahead]
    event.chain = state.chain[state.cell] if action == s.TAKE_KEY else state.chain[ahead]
    state.action, state.backdraught = action, False
    state.worked = here != s.FIRE and can(state, action, here, state.tile[ahead], state.chain[ahead])
    if state.worked:
        act(state, action, ahead)
    if state.steps % PEOPLE_PERIOD == 0:
        # The key of `step_keys`, made here so that the solver can play whole episodes in one call.
        key = mix(mix(state.noise, state.steps), PEOPLE_PURPOSE)
        for person in range(s.MOST_PEOPLE):
            if state.people[person] != s.NOWHERE:
                burn_or_wander(state, person, uniform(key, person))
    event.left = state.tile[state.cell] == s.EXIT
    if event.left and state.missing + state.dead == 0:
        state.ending = SUCCESS
    elif event.left or state.tile[state.cell] == s.FIRE:
        state.ending = DEATH
    elif state.steps >= state.step_limit:
        state.ending = TIMEOUT


@kernel
def step_all(states: NDArray[np.void], actions: NDArray[np.int64], events: NDArray[np.void]) -> None:
    for row in range(len(states)):
        step(states[row], actions[row], events[row])
