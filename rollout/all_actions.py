"""Groups that list every legal action, weighted by the policy's probabilities: GRPO with an infinite group.

A sampled group from a confident policy holds one action, right or wrong, and so teaches nothing.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from math import log
from sys import float_info

import numpy as np
from numpy.typing import NDArray

from pyre_sim.world import View
from rollout.prompts.text import Answer
from rollout.sampling.base import Completion


def listed_choices(view: View, drawn: Answer, size: int) -> list[Answer]:
    """`drawn`, then the other legal choices, repeated up to `size`: TRL needs groups of one size."""
    assert drawn.request and drawn.probabilities, "only a model's choices have probabilities"
    others = []
    for (label, action), token in zip(view.choices, drawn.request.allowed_ids, strict=True):
        if action != drawn.action:
            completion = Completion([token], [log(max(drawn.probabilities[action], float_info.min))])
            others.append(drawn._replace(text=f" {label}", action=action, completion=completion))
    return list(islice(cycle([drawn, *others]), size))


def weights_of(answers: Sequence[Answer]) -> NDArray[np.float64]:
    """An action's copies share its probability."""
    copies = Counter(answer.action for answer in answers)
    chances = np.exp([answer.logprob or 0.0 for answer in answers])
    return chances / [copies[answer.action] for answer in answers] * len(answers)
