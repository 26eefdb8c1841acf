"""The one who answers no call, and makes for the exit that was nearest to the agent."""

from pyre_sim.compiled import shared
from pyre_sim.crowd.people import ESCAPED, PANICKING, THE_RIVAL, Crowd, can_enter, is_inside
from pyre_sim.pyre.paths import BARRED, flood
from pyre_sim.pyre.state import CLOSED_DOOR, EXIT, FAR, OPEN_DOOR, Scratch, State, grid_size, is_solid, neighbours

STEPS_PER_MOVE = 2
SHOVE_DAMAGE = 5.0


@shared
def plan_route(state: State, crowd: Crowd, scratch: Scratch) -> None:
    """Fills `rival_route` with the steps to the rival's exit. Closed doors are no bar."""
    for at in range(grid_size(state)):
        crowd.rival_route[at] = BARRED if is_solid(state.cell[at]) else FAR
    scratch.queue[0] = crowd.rival_exit
    standing = int(state.cell[crowd.rival_exit] == EXIT)
    if standing:
        crowd.rival_route[crowd.rival_exit] = 0
    flood(state, crowd.rival_route, scratch.queue, standing)


@shared
def next_cell(state: State, crowd: Crowd) -> int:
    """The first neighbour with the shortest route, or 0 if none has one."""
    best, shortest = 0, FAR
    for beside in neighbours(state, crowd.at[THE_RIVAL]):
        if crowd.rival_route[beside] < shortest:
            best, shortest = beside, crowd.rival_route[beside]
    return best


@shared
def move_rival(state: State, crowd: Crowd, scratch: Scratch, stray_to: int) -> None:
    """With no route left, the rival tries the neighbour `stray_to`."""
    if crowd.at[THE_RIVAL] == crowd.rival_exit and state.cell[crowd.rival_exit] == EXIT:
        crowd.jam_left -= 1
        if crowd.jam_left == 0:
            crowd.status[THE_RIVAL] = ESCAPED
        return
    if state.steps % STEPS_PER_MOVE == 0:
        return
    target = next_cell(state, crowd)
    # The rival learns of rubble only on meeting it.
    if target and is_solid(state.cell[target]):
        plan_route(state, crowd, scratch)
        target = next_cell(state, crowd)
    if target and state.cell[target] == CLOSED_DOOR:
        state.cell[target] = OPEN_DOOR
        return
    target = target or stray_to
    if can_enter(state.cell[target]):
        crowd.at[THE_RIVAL], crowd.shoved = target, target == state.at
        for person in range(crowd.civilians):
            if is_inside(crowd.status[person]) and crowd.at[person] == target:
                crowd.status[person] = PANICKING
