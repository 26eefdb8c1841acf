"""A task that cannot be solved without its history, as a plain Gymnasium-style class.

pyre-rl train examples/recall.yaml
"""

from random import Random

COLOURS = ("red", "green", "blue", "yellow")
ROOMS = ("kitchen", "library", "cellar", "garden", "hall", "attic")


class Recall:
    """You pass three rooms with a lamp in each. The last question names one of the rooms, and shows no lamp."""

    actions = COLOURS

    def reset(self, seed: int | None = None) -> tuple[str, dict[str, bool]]:
        luck = Random(seed)
        self.lamps = dict(zip(luck.sample(ROOMS, 3), luck.sample(COLOURS, 3), strict=True))
        self.asked = luck.choice(list(self.lamps))
        self.texts = [f"The lamp in the {room} is {colour}." for room, colour in self.lamps.items()]
        self.texts.append(f"What colour was the lamp in the {self.asked}?")
        return self.texts.pop(0), {}

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, bool]]:
        """Only the answer to the question counts."""
        if self.texts:
            return self.texts.pop(0), 0.0, False, False, {}
        right = action.strip().lower() == self.lamps[self.asked]
        return "Right." if right else "Wrong.", float(right), True, False, {"success": right}
