"""A text environment with uneven episodes, which breaks for every third seed."""

import os


class Flaky:
    actions = ("north", "south", "wait")

    def reset(self, seed=None):
        self.broken, self.turns = seed % 3 == 1, 0
        return "Exit north.", {}

    def step(self, action):
        self.turns += 1
        if self.broken or os.environ.get("FLAKY_IS_DOWN"):
            raise OSError("the line went dead")
        return f"Step {self.turns}.", float(action == "north"), action == "north", self.turns == 4, {}
