"""The people of the world `crowd`, slowly and plainly, as docs/worlds/crowd.md tells their rules."""

from dataclasses import dataclass
from math import inf

from plain_rules import (
    CLOSED_DOOR,
    EXIT,
    OPEN_DOOR,
    SIGHT,
    SMOKE_DAMAGE,
    PlainEpisode,
    around,
    beside,
    flood,
    mix,
)

PANIC_CHANCE = {"easy": 0.1, "medium": 0.2, "hard": 0.3}
JAM = {"easy": 4, "medium": 8, "hard": 12}
WAITING = ("calm", "panicking")
INSIDE = (*WAITING, "rival", "following")
RIVALS_DRAW = 6


@dataclass
class Person:
    status: str
    at: tuple[int, int]
    health: float


def people_of(map_state):
    return [Person(one["status"], (one["x"], one["y"]), one["health"]) for one in map_state["people"]]


class PlainCrowd(PlainEpisode):
    def __init__(self, map_state, zones, seed, difficulty):
        super().__init__(map_state, zones, seed)
        self.people = people_of(map_state)
        *self.civilians, self.rival = self.people
        self.panic_chance, self.jam = PANIC_CHANCE[difficulty], JAM[difficulty]
        from_agent = flood([self.at], self.is_open)
        self.rival_exit = min(self.exits(), key=lambda at: from_agent.get(at, inf))
        self.plan_route()
        self.happened = set()

    def plan_route(self):
        self.route = flood([self.rival_exit] if self.is_open(self.rival_exit) else [], self.is_open)

    def count(self, status):
        return sum(person.status == status for person in self.people)

    def can_enter(self, at):
        return self.is_open(at) and self.cell[at] != CLOSED_DOOR

    def air_at(self, at):
        return ("none", "light", "moderate", "heavy")[sum(self.smoke[at] >= level - 1e-6 for level in (0.2, 0.5, 0.8))]

    def walk_from(self, at, limit):
        """Steps to the agent. Someone on rubble or in a closed door can step off it."""
        steps = flood([self.at], self.can_enter, limit)
        walk = 0 if at == self.at else 1 + min(steps.get(near, inf) for near in around(at))
        return walk if walk <= limit else inf

    def within_call(self):
        reach = min(3, SIGHT[self.air()])
        return [one for one in self.civilians if one.status in WAITING and self.walk_from(one.at, reach) < inf]

    def is_blocked(self, direction):
        target = beside(self.at, direction)
        return self.can_enter(target) and any(
            person.at == target and person.status in (*WAITING, "rival") for person in self.people
        )

    def can(self, action):
        if action[0] == "call":
            return bool(self.within_call())
        return super().can(action) and not (action[0] == "move" and self.is_blocked(action[1]))

    def step(self, action):
        """Returns the 16 rubrics by name."""
        start, followers = self.at, self.count("following")
        called = self.within_call() if action[0] == "call" else []
        for person in called:
            self.change(person, "calm" if person.status == "panicking" else "following", "call")
        if action[0] == "move" and self.is_blocked(action[1]):
            self.happened.add("blocked")
        closed = self.act(action)
        evacuated = self.at in self.unblocked_exits()
        self.grow(self.ignitions())
        self.spread_smoke()
        damage = 0
        if evacuated:
            for person in self.civilians:
                if person.status == "following":
                    self.change(person, "led_out", "exit")
        else:
            self.follow()
            self.stir(called)
            damage = 5 * self.move_rival() + self.damage_at(self.at)
            self.hurt()
        self.health = max(0, self.health - damage)
        self.steps += 1
        if evacuated or self.health == 0 or self.steps >= self.max_steps:
            self.ending = "success" if evacuated else "timeout" if self.health else "death"
        gained = self.count("following") + self.count("led_out") - followers
        own = {"led_out_bonus": 5 * self.count("led_out"), "follower_change": gained}
        return self.score(action, start, closed, damage) | own

    def change(self, person, status, cause):
        person.status = status
        self.happened.add(f"{status} by {cause}")

    def damage_at(self, at):
        return SMOKE_DAMAGE[self.air_at(at)] + 10 * self.burns(at)

    def luck(self, number):
        return (mix(mix(mix(self.noise, 2 * self.steps), -2), number) >> 11) / 2**53

    def follow(self):
        place_in_line = 0
        for person in self.civilians:
            if person.status != "following":
                continue
            walk = self.walk_from(person.at, 8)
            if walk == inf:
                self.change(person, "calm", "losing the agent")
                continue
            place_in_line += 1
            if walk > place_in_line:
                open_cells = filter(self.can_enter, around(person.at))
                person.at = next(near for near in open_cells if self.walk_from(near, 8) == walk - 1)

    def stir(self, called):
        for number, person in enumerate(self.civilians):
            if person.status == "panicking":
                target = around(person.at)[int(4 * self.luck(number))]
                if self.can_enter(target) and self.cell[target] != EXIT and target != self.at:
                    person.at = target
            elif person.status == "calm" and not any(person is one for one in called):
                thick = self.air_at(person.at) in ("moderate", "heavy")
                frightened = thick or self.burns(person.at) or self.beside_fire(person.at)
                if frightened and self.luck(number) < self.panic_chance:
                    self.change(person, "panicking", "fright")

    def next_on_route(self):
        known = [near for near in around(self.rival.at) if near in self.route]
        return min(known, key=self.route.get, default=None)

    def move_rival(self):
        """Returns whether the agent was shoved."""
        rival = self.rival
        if rival.status != "rival":
            return False
        if rival.at == self.rival_exit and self.is_open(rival.at):
            self.jam -= 1
            if self.jam == 0:
                self.change(rival, "escaped", "exit")
            return False
        if self.steps % 2 == 0:
            return False
        if (target := self.next_on_route()) and not self.is_open(target):
            self.happened.add("replanned")
            self.plan_route()
            target = self.next_on_route()
        if target and self.cell[target] == CLOSED_DOOR:
            self.happened.add("door opened")
            self.cell[target] = OPEN_DOOR
            return False
        target = target or around(rival.at)[int(4 * self.luck(RIVALS_DRAW))]
        if not self.can_enter(target):
            return False
        rival.at = target
        for person in self.civilians:
            if person.at == target and person.status in INSIDE:
                self.change(person, "panicking", "rival")
        if target == self.at:
            self.happened.add("shoved")
        return target == self.at

    def hurt(self):
        for person in self.people:
            if person.status in INSIDE:
                person.health = max(0, person.health - self.damage_at(person.at))
                if person.health == 0:
                    self.change(person, "dead", "fire")
