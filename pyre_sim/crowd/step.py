"""The people's part of a step: calls and blocked moves before the fire spreads, and their own moves after it."""

from typing import Any

from pyre_sim.compiled import kernel, mix, shared, uniform
from pyre_sim.crowd import people as p
from pyre_sim.crowd.people import Crowd, can_enter, is_blocked, is_inside, measure_walks, would_answer
from pyre_sim.crowd.rival import SHOVE_DAMAGE, move_rival
from pyre_sim.pyre.actions import MOVE, STARTED, WAIT
from pyre_sim.pyre.draws import FIRE_DRAWS, step_key
from pyre_sim.pyre.fire import FIRE_DAMAGE, SMOKE_DAMAGE, beside_fire
from pyre_sim.pyre.state import BURNING, EXIT, MODERATE, Scratch, State, neighbours, smoke_level
from pyre_sim.pyre.step import SUCCESS

LOST_BEYOND = 8
"""A follower with a longer walk to the agent gives up."""


@kernel
def meet_all(states: Any, crowds: Any, scratches: Any, rows: Any, actions: Any, left_for_pyre: Any) -> None:
    """Carries out calls and stops blocked moves. To Pyre's rules, each of them is a wait."""
    for index, row in enumerate(rows):
        state, crowd, action = states[row], crowds[row], actions[index]
        crowd.action, crowd.result, crowd.shoved, answering = action, p.AS_IN_PYRE, False, 0
        if action == p.CALL:
            answering = would_answer(state, crowd, scratches[0])
            crowd.result = p.ANSWERED if answering else p.UNANSWERED
        elif action < WAIT and is_blocked(state, crowd, action - MOVE):
            crowd.result = p.BLOCKED
        for person in range(crowd.civilians):
            crowd.just_called[person] = answering >> person & 1
            if crowd.just_called[person]:
                crowd.status[person] = p.FOLLOWING if crowd.status[person] == p.CALM else p.CALM
        left_for_pyre[index] = action if crowd.result == p.AS_IN_PYRE else WAIT


@shared
def follow(state: State, crowd: Crowd, scratch: Scratch) -> None:
    """The followers keep in line: the first closes to one step from the agent, the second to two, and so on."""
    in_line, measured = 0, False
    for person in range(crowd.civilians):
        if crowd.status[person] != p.FOLLOWING:
            continue
        if not measured:
            measure_walks(state, scratch, LOST_BEYOND, False)
            measured = True
        walk = scratch.walk[crowd.at[person]]
        if walk > LOST_BEYOND:
            crowd.status[person] = p.CALM
            continue
        in_line += 1
        if walk > in_line:
            for beside in neighbours(state, crowd.at[person]):
                if scratch.walk[beside] == walk - 1 and can_enter(state.cell[beside]):
                    crowd.at[person] = beside
                    break


@shared
def is_frightening(state: State, at: int) -> bool:
    return smoke_level(state.smoke[at]) >= MODERATE or state.fire[at] >= BURNING or beside_fire(state, at)


@shared
def move_people(state: State, crowd: Crowd, scratch: Scratch) -> None:
    # A key of its own, so that the fire draws what it draws in Pyre.
    key = mix(step_key(state, FIRE_DRAWS), -2)
    follow(state, crowd, scratch)
    for person in range(p.MOST_PEOPLE):
        status, at, draw = crowd.status[person], crowd.at[person], uniform(key, person)
        if status == p.CALM:
            if draw < crowd.panic_chance and not crowd.just_called[person] and is_frightening(state, at):
                crowd.status[person] = p.PANICKING
        elif status == p.PANICKING:
            target = neighbours(state, at)[int(4 * draw)]
            if can_enter(state.cell[target]) and state.cell[target] != EXIT and target != state.at:
                crowd.at[person] = target
        elif status == p.RIVAL:
            move_rival(state, crowd, scratch, neighbours(state, at)[int(4 * draw)])


@shared
def hurt_people(state: State, crowd: Crowd) -> None:
    for person in range(p.MOST_PEOPLE):
        if is_inside(crowd.status[person]):
            at = crowd.at[person]
            damage = SMOKE_DAMAGE[smoke_level(state.smoke[at])] + FIRE_DAMAGE * (state.fire[at] >= BURNING)
            crowd.health[person] = max(0.0, crowd.health[person] - damage)
            if crowd.health[person] == 0:
                crowd.status[person] = p.DEAD


@kernel
def move_people_all(states: Any, crowds: Any, scratches: Any, rows: Any, damage: Any) -> None:
    for index, row in enumerate(rows):
        state, crowd = states[row], crowds[row]
        if crowd.result != p.AS_IN_PYRE:
            # Pyre tells of no action before the first, which leaves the telling to this world.
            state.action, state.result = crowd.action, STARTED
        if state.ending == SUCCESS:
            for person in range(crowd.civilians):
                if crowd.status[person] == p.FOLLOWING:
                    crowd.status[person] = p.LED_OUT
        else:
            move_people(state, crowd, scratches[0])
            hurt_people(state, crowd)
            damage[index] += SHOVE_DAMAGE * crowd.shoved
