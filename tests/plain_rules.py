"""The rules of the burning building, slowly and plainly, to check the kernels against.

Written from the specification, not from the kernels. It imports nothing of the product and shares only the
random draw with it. Actions are tuples: ("move", "north"), ("door", "door_1", "open"), ("look", "east"), ("wait",).
"""

from fractions import Fraction
from math import inf

FLOOR, WALL, OPEN_DOOR, CLOSED_DOOR, EXIT, OBSTACLE = range(6)
STEPS = {"north": (0, -1), "south": (0, 1), "east": (1, 0), "west": (-1, 0)}
KINDLED, BURNING, BLOCKED = Fraction("0.1"), Fraction("0.3"), Fraction("0.5")
ZONES = {
    **dict.fromkeys(["north_offices", "south_offices", "west_rooms", "east_rooms"], (Fraction("1.5"), 0.010)),
    "main_corridor": (Fraction(1), 0.028),
    **dict.fromkeys(["north_wing", "south_wing"], (Fraction(1), 0.025)),
    **dict.fromkeys(["northwest_hall", "northeast_hall", "southwest_hall", "southeast_hall"], (Fraction("0.9"), 0.05)),
    "exit": (Fraction("0.6"), 0.040),
}
SMOKE_DAMAGE = {"none": 0, "light": 0.5, "moderate": 2, "heavy": 5}
SIGHT = {"none": 5, "light": 5, "moderate": 3, "heavy": 2}


def mix(key, counter):
    """SplitMix64."""
    bits = (key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def beside(at, direction):
    return at[0] + STEPS[direction][0], at[1] + STEPS[direction][1]


def around(at):
    x, y = at
    return (x, y - 1), (x, y + 1), (x + 1, y), (x - 1, y)


def manhattan(one, other):
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def flood(starts, passable, limit=inf):
    """Steps from the nearest start, for each cell that can be reached within the limit."""
    steps = dict.fromkeys(starts, 0)
    queue = list(steps)
    for at in queue:
        for near in around(at):
            if steps[at] < limit and near not in steps and passable(near):
                steps[near] = steps[at] + 1
                queue.append(near)
    return steps


class PlainEpisode:
    def __init__(self, map_state, zones, seed, hurricane=False):
        """`map_state` is that of a fresh episode, and `zones` holds the zones' names in the same order."""
        self.width = map_state["grid_w"]
        places = [(x, y) for y in range(map_state["grid_h"]) for x in range(self.width)]
        self.cell = dict(zip(places, map_state["cell_grid"], strict=True))
        self.zone = dict(zip(places, zones, strict=True))
        self.fire = {at: Fraction(str(fire)) for at, fire in zip(places, map_state["fire_grid"], strict=True) if fire}
        self.smoke = dict.fromkeys(places, 0.0)
        self.timer = dict.fromkeys(places, 0)
        doors = [at for at in places if self.cell[at] in (OPEN_DOOR, CLOSED_DOOR)]
        self.doors = {f"door_{number}": at for number, at in enumerate(doors, 1)}
        self.spread, self.humidity = map_state["fire_spread_rate"], map_state["humidity"]
        wind = map_state["wind_dir"]
        self.wind = (("E" in wind) - ("W" in wind), ("S" in wind) - ("N" in wind))
        self.gust = 4 if hurricane else 2
        self.noise = mix(seed, 1)
        self.at = (map_state["agent_x"], map_state["agent_y"])
        self.health, self.steps, self.max_steps = 100.0, 0, map_state["max_steps"]
        self.ending = "running"
        self.visited, self.paid_doors, self.least_distance = {self.at}, set(), inf

    def is_open(self, at):
        return self.cell.get(at, WALL) not in (WALL, OBSTACLE)

    def burns(self, at):
        return self.fire.get(at, 0) >= BURNING

    def beside_fire(self, at):
        return any(self.burns(near) for near in around(at))

    def air(self):
        for level, threshold in ("heavy", 0.8), ("moderate", 0.5), ("light", 0.2):
            if self.smoke[self.at] >= threshold - 1e-6:
                return level
        return "none"

    def exits(self):
        return [at for at, cell in self.cell.items() if cell == EXIT]

    def unblocked_exits(self):
        return [at for at in self.exits() if self.fire.get(at, 0) < BLOCKED]

    def distances(self, *places):
        steps = flood(self.unblocked_exits() or self.exits(), self.is_open)
        return [
            steps.get(at, inf) if self.is_open(at) else 1 + min(steps.get(near, inf) for near in around(at))
            for at in places
        ]

    def sight(self):
        return set(flood([self.at], lambda at: self.cell.get(at, WALL) != WALL, SIGHT[self.air()]))

    def can(self, action):
        """Whether the action would succeed."""
        match action:
            case ("move", direction):
                target = beside(self.at, direction)
                return self.is_open(target) and self.cell[target] != CLOSED_DOOR
            case ("door", name, wanted):
                door = self.doors.get(name)
                if door is None or door == self.at or manhattan(door, self.at) > 2:
                    return False
                return self.cell[door] == (CLOSED_DOOR if wanted == "open" else OPEN_DOOR)
        return True

    def act(self, action):
        """Returns the door that the action closed, if any."""
        if not self.can(action):
            return None
        match action:
            case ("move", direction):
                self.at = beside(self.at, direction)
            case ("door", name, "open"):
                self.cell[self.doors[name]] = OPEN_DOOR
            case ("door", name, "close"):
                self.cell[self.doors[name]] = CLOSED_DOOR
                return self.doors[name]
        return None

    def draw(self, at, direction):
        counter = 4 * ((at[1] + 1) * (self.width + 2) + at[0] + 1) + list(STEPS).index(direction)
        return (mix(mix(self.noise, 2 * self.steps), counter) >> 11) / 2**53

    def ignitions(self):
        ignited = set()
        for source in filter(self.burns, self.fire):
            for direction, (dx, dy) in STEPS.items():
                target = beside(source, direction)
                if not self.is_open(target) or target in self.fire:
                    continue
                along = dx * self.wind[0] + dy * self.wind[1]
                wind = self.gust if along > 0 else 1 / self.gust if along < 0 else 1
                door = 0.15 if self.cell[target] == CLOSED_DOOR else 1
                fuel = ZONES[self.zone[target]][0]
                if self.draw(source, direction) < min(1, self.spread * (1 - self.humidity) * wind * fuel * door):
                    ignited.add(target)
        return ignited

    def grow(self, ignited):
        for at in list(self.fire):
            self.timer[at] += self.burns(at)
            self.fire[at] = min(1, self.fire[at] + Fraction(15, 100) * ZONES[self.zone[at]][0])
            if self.timer[at] >= 5 and self.fire[at] == 1:
                self.cell[at] = OBSTACLE
                del self.fire[at]
        self.fire.update(dict.fromkeys(ignited, KINDLED))

    def spread_smoke(self):
        old = {at: smoke for at, smoke in self.smoke.items() if self.is_open(at)}
        for at, here in old.items():
            inflow = sum(0.2 * (old[near] - here) for near in around(at) if near in old and old[near] > here)
            if self.cell[at] == CLOSED_DOOR:
                inflow *= 0.4
            source = 0.3 if at in self.fire and self.burns(at) else 0
            self.smoke[at] = min(1, max(0, here + source + inflow - ZONES[self.zone[at]][1]))

    def step(self, action):
        """Plays one step and returns the 14 rubrics by name."""
        start = self.at
        closed = self.act(action)
        evacuated = self.at in self.unblocked_exits()
        self.grow(self.ignitions())
        self.spread_smoke()
        damage = 0 if evacuated else SMOKE_DAMAGE[self.air()] + 10 * self.burns(self.at)
        self.health = max(0, self.health - damage)
        self.steps += 1
        if evacuated:
            self.ending = "success"
        elif self.health == 0:
            self.ending = "death"
        elif self.steps >= self.max_steps:
            self.ending = "timeout"
        return self.score(action, start, closed, damage)

    def score(self, action, start, closed, damage):
        before, after = self.distances(start, self.at)
        self.least_distance = min(self.least_distance, after)
        thick_smoke = self.air() in ("moderate", "heavy")
        new_cell = self.at not in self.visited
        self.visited.add(self.at)
        shut_fire_in = closed is not None and closed not in self.paid_doors and self.beside_fire(closed)
        if shut_fire_in:
            self.paid_doors.add(closed)
        evacuated, died, timed_out = (self.ending == ending for ending in ("success", "death", "timeout"))
        return {
            "time_step_penalty": -0.01,
            "progress_reward": 0.25 * (after < before),
            "progress_regression_penalty": -0.15 * (after > before),
            "safe_progress_bonus": 0.05 * (after < before and not thick_smoke),
            "danger_penalty": -0.5 * (action[0] == "move" and (thick_smoke or self.beside_fire(self.at))),
            "health_drain_penalty": -0.02 * damage,
            "strategic_door_bonus": 0.5 * shut_fire_in,
            "exploration_bonus": 0.02 * new_cell,
            "self_survive_bonus": 5 * evacuated,
            "health_survival_bonus": 1.5 * self.health / 100 * evacuated,
            "time_bonus": 0.05 * (self.max_steps - self.steps) * evacuated,
            "self_death_penalty": -10 * died,
            "near_miss_bonus": max(0, 3 - 0.5 * self.least_distance) * died,
            "timeout_penalty": (-5 - 3 * self.health / 100 * bool(self.unblocked_exits())) * timed_out,
        }
