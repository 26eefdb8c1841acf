"""The tower's rules, slowly and plainly. Each floor burns as in `plain_rules`. A place is (floor, cell)."""

from collections import Counter
from math import inf

from plain_rules import BLOCKED, FLOOR, KINDLED, OBSTACLE, SMOKE_DAMAGE, around, mix


class PlainTower:
    def __init__(self, floors, stairs, lift, broken, climb, stall_steps):
        """`floors` are plain episodes from the ground up, and `stairs[floor]` the cells that lead down from it."""
        self.floors, self.stairs, self.lift, self.broken = floors, [*stairs, []], lift, broken
        self.climb, self.stall_steps = climb, stall_steps
        self.floor = self.lowest = len(floors) - 1
        self.at, self.health, self.steps, self.ending = floors[-1].at, 100.0, 0, "running"
        self.gate = next(near for near in around(lift) if floors[0].is_open(near))
        self.stuck_for, self.has_stalled = 0, False
        self.events = Counter()

    def landing(self, floor, at):
        if self.floors[floor].fire.get(at, 0) >= BLOCKED:
            return floor, at
        if at == self.lift and not self.broken:
            return 0, at
        return floor - (at in self.stairs[floor]) + (at in self.stairs[floor + 1]), at

    def distance(self, start):
        goals = {(0, at) for at in self.floors[0].unblocked_exits() or self.floors[0].exits()}
        steps, queue = {start: 0}, [start]
        for place in queue:
            if place in goals:
                return steps[place]
            floor, at = place
            for near in filter(self.floors[floor].is_open, around(at)):
                if (onward := self.landing(floor, near)) not in steps:
                    steps[onward] = steps[place] + 1
                    queue.append(onward)
        return inf

    def act(self, action):
        here = self.floors[self.floor]
        here.at = self.at
        here.act(action)
        if self.stuck_for:
            self.stuck_for -= 1
            burnt_out = here.timer[self.gate] >= 5 and self.gate not in here.fire
            if not self.stuck_for and not burnt_out:
                here.cell[self.gate] = FLOOR
                self.events["freed"] += 1
        if here.at == self.at:
            return
        left = self.floor
        self.floor, self.at = self.landing(left, here.at)
        if self.floor != left:
            self.events["lift" if self.at == self.lift else "up" if self.floor > left else "down"] += 1
        elif self.at == self.lift and self.floor and not self.has_stalled:
            self.has_stalled, self.stuck_for, here.cell[self.gate] = True, self.stall_steps, OBSTACLE

    def rise(self, below, above, at):
        if not below.is_open(at) or not above.is_open(at):
            return
        if below.smoke[at] > above.smoke[at]:
            above.smoke[at] = (below.smoke[at] + above.smoke[at]) / 2
            self.events["smoke rose"] += 1
        counter = 4 * 18 * 18 + (at[1] + 1) * 18 + at[0] + 1
        draw = (mix(mix(above.noise, 2 * self.steps), counter) >> 11) / 2**53
        if below.burns(at) and at not in above.fire and draw < self.climb:
            above.fire[at] = KINDLED
            self.events["fire climbed " + ("the shaft" if at == self.lift else "the stairs")] += 1

    def burn(self):
        for floor in self.floors:
            floor.steps = self.steps
            floor.grow(floor.ignitions())
            floor.spread_smoke()
        if not self.broken and any(floor.burns(self.lift) for floor in self.floors):
            self.broken = True
            self.events["fire broke the lift"] += 1
        for floor in reversed(range(1, len(self.floors))):
            below, above = self.floors[floor - 1 : floor + 1]
            self.rise(below, above, self.lift)
            for at in self.stairs[floor]:
                if below.is_open(at) != above.is_open(at):
                    below.cell[at] = above.cell[at] = OBSTACLE
                    self.events["stairs fell"] += 1
                self.rise(below, above, at)

    def step(self, action):
        """Returns the facts that the tower adds or changes."""
        start = self.floor, self.at
        self.act(action)
        here = self.floors[self.floor]
        here.at = self.at
        out = self.floor == 0 and self.at in here.unblocked_exits()
        self.burn()
        damage = 0 if out else SMOKE_DAMAGE[here.air()] + 10 * here.burns(self.at)
        self.health, self.steps = max(0, self.health - damage), self.steps + 1
        if out or not self.health or self.steps >= here.max_steps:
            self.ending = "success" if out else "timeout" if self.health else "death"
        new_floors, self.lowest = max(0, self.lowest - self.floor), min(self.lowest, self.floor)
        return {
            "damage": damage,
            "health": self.health,
            "floor": self.floor,
            "new_floors": new_floors,
            "distance_before": self.distance(start),
            "distance": self.distance((self.floor, self.at)),
            "exit_left": bool(self.floors[0].unblocked_exits()),
        }
