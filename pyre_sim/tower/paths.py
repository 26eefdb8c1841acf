"""True walking distances to an exit, through all floors: by stairs that are open, and by a lift that works.

Ways only close, so a measured distance stays right as long as the route that gave it is still open.
"""

from typing import Any

from pyre_sim.compiled import kernel, rule, shared
from pyre_sim.pyre.paths import BARRED, choose_goal_exits
from pyre_sim.pyre.state import FAR, Scratch, is_solid, neighbours
from pyre_sim.tower.memory import remember
from pyre_sim.tower.state import CELLS, PLAIN, Floors, Tower, floors_of, in_front_of, landing, widened


@rule
def _is_solid(floors: Floors, node: int) -> bool:
    return is_solid(floors[node // CELLS].cell[node % CELLS])


@rule
def _reach(tower: Tower, scratch: Scratch, tail: int, node: int, onward: int, distance: int) -> int:
    """Queues `node`, whose route starts with a step onto `onward`, unless it has one. Returns the queue's length."""
    if tower.distance[node] != FAR:
        return tail
    tower.distance[node], tower.onward[node], scratch.queue[tail] = distance, onward, node
    return tail + 1


@shared
def _measure(floors: Floors, tower: Tower, scratch: Scratch) -> None:
    """Breadth-first search, backward from the exits."""
    ground = floors[0]
    for floor in range(tower.floor_count):
        cells, distances = floors[floor].cell, tower.distance[floor * CELLS :]
        for at in range(CELLS):
            distances[at] = BARRED if is_solid(cells[at]) else FAR
    head = tail = widened(0)
    for index in range(ground.exit_count):
        if ground.goal_exits >> index & 1:
            tower.distance[ground.exits[index]], scratch.queue[tail] = 0, ground.exits[index]
            tail += 1
    while head < tail:
        node = widened(scratch.queue[head])
        head += 1
        farther = tower.distance[node] + 1
        if tower.kind[node] == PLAIN:
            for beside in neighbours(ground, node):
                tail = _reach(tower, scratch, tail, beside, node, farther)
            continue
        at = node % CELLS
        for floor in range(tower.floor_count):
            entry = floor * CELLS + at
            if entry != node and tower.distance[entry] != BARRED and landing(floors[floor], tower, entry) == node:
                tail = _reach(tower, scratch, tail, floor * CELLS + in_front_of(at), entry, farther)
    tower.measured_to = ground.goal_exits


@rule
def _route_is_open(floors: Floors, tower: Tower, node: int) -> bool:
    """Routes from neighbouring cells soon merge, so each step checks a node once. A failed check mends them all."""
    now = floors[tower.floor].steps + 1
    for left in range(tower.distance[node] - 1, -1, -1):
        if tower.checked_in[node] == now:
            break
        tower.checked_in[node] = now
        entry = widened(tower.onward[node])
        node = landing(floors[entry // CELLS], tower, entry)
        if _is_solid(floors, entry) or tower.distance[node] != left:
            return False
    return True


@shared
def _open_distance(floors: Floors, tower: Tower, scratch: Scratch, node: int) -> int:
    stale = tower.measured_to != floors[0].goal_exits
    if stale or (tower.distance[node] < FAR and not _route_is_open(floors, tower, node)):
        _measure(floors, tower, scratch)
    return widened(tower.distance[node])


@shared
def _distance_after_step(floors: Floors, tower: Tower, scratch: Scratch, entry: int) -> int:
    if _is_solid(floors, entry):
        return FAR
    return _open_distance(floors, tower, scratch, landing(floors[entry // CELLS], tower, entry))


@shared
def _distance(floors: Floors, tower: Tower, scratch: Scratch, node: int) -> int:
    """An agent whose cell has burnt to rubble can still step off it."""
    if not _is_solid(floors, node):
        return _open_distance(floors, tower, scratch, node)
    nearest = FAR
    for beside in neighbours(floors[0], node):
        nearest = min(nearest, _distance_after_step(floors, tower, scratch, beside) + 1)
    return nearest


@kernel
def report_all(states: Any, others: Any, towers: Any, scratches: Any, rows: Any, facts: Any) -> None:
    """Ends a step: puts the tower's distances in place of the floor's in Pyre's facts, and updates the memory."""
    scratch = scratches[0]
    for index, row in enumerate(rows):
        state, tower, out = states[row], towers[row], facts[index]
        floors, node = floors_of(states, others, tower, row), tower.floor * CELLS + state.at
        out.exit_left = choose_goal_exits(floors[0])
        out.distance = out.distance_before = _distance(floors, tower, scratch, node)
        if tower.last_node != node:
            out.distance_before = _distance(floors, tower, scratch, tower.last_node)
        out.least_distance = tower.least_distance = min(tower.least_distance, out.distance)
        out.floor, out.new_floors = tower.floor, max(0, tower.lowest_floor - tower.floor)
        tower.last_node, tower.lowest_floor = node, min(tower.lowest_floor, tower.floor)
        remember(state, tower)


@kernel
def true_walks_all(states: Any, others: Any, towers: Any, scratches: Any, rows: Any, walks: Any) -> None:
    """For each direction, the steps to an exit by a move that way."""
    for index, row in enumerate(rows):
        state, tower = states[row], towers[row]
        floors = floors_of(states, others, tower, row)
        choose_goal_exits(floors[0])
        for direction, beside in enumerate(neighbours(state, tower.floor * CELLS + state.at)):
            walks[index, direction] = min(FAR, _distance_after_step(floors, tower, scratches[0], beside) + 1)
