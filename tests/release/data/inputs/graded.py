"""The cellar, with the optional parts of a world."""

import numpy as np
from cellar import DROWNED, VERBS, Cellar

from pyre_sim.kit import draws


class Graded(Cellar):
    name, graded = "graded", True
    difficulties = ("hard", "easy")
    scripted_policies = ("wait", "random", "explorer", "oracle")
    privileged_policies = ("oracle",)

    def start(self, states, difficulty):
        super().start(states, difficulty)
        states["depth"] = 1 + 2 * draws(states, 2, purpose=1).sum(axis=1) // 1.5 + states["level"]

    def grade(self, states):
        return np.clip(1 - states["depth"] / DROWNED, 0, 1)

    def grade_parts(self, states):
        return {"dry": self.grade(states)}

    def features(self, percepts):
        return np.stack([percepts["depth"] / (2 * DROWNED), percepts["leaking"]], axis=1)

    def report(self, state):
        return {"depth": int(state["depth"])}

    def truth(self, state):
        return {"burst_chance": float(state["burst_chance"])}

    def script(self, policy, states):
        if policy != "oracle":
            return super().script(policy, states)
        return np.where(states["leaking"] | (states["burst_chance"] > 0.4), VERBS.index("mend"), VERBS.index("pump"))
