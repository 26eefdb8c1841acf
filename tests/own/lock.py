"""Text environments that know nothing of pyre-rl."""

import random


class Lock:
    """It says which way to turn, twice. `breaks` is the share of seeds, in tenths, whose second step raises."""

    actions = ("left", "right")

    def __init__(self, turns=2, breaks=0, note=""):
        self.turns, self.breaks, self.note = turns, breaks, note

    def reset(self, seed=None):
        self.seed, self.luck, self.done = seed, random.Random(seed), 0
        return self._ask(), {}

    def _ask(self):
        self.way = self.luck.choice(self.actions)
        return f"{self.note}Turn {self.way}"

    def step(self, action):
        self.done += 1
        if self.done == 2 and self.seed % 10 < self.breaks:
            raise OSError("the key snapped")
        if action != self.way:
            return "Jammed", -1.0, True, False, {}
        if self.done == self.turns:
            return "Open", 1.0, True, False, {}
        return self._ask(), 0.0, False, False, {}
