"""Groups in which every legal action is scored. A confident policy's draws hold one action, right or wrong.

Choices are all listed, and weighted by their probabilities: GRPO with an infinite group. Free answers cannot be
listed, so a legal action that beats every drawn answer is written into the group as a call.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from math import log, nan
from sys import float_info

import numpy as np
from numpy.typing import NDArray

from pyre_sim.world import View
from rollout.policies.model import ModelPolicy
from rollout.prompts.text import Answer, Probabilities
from rollout.sampling.base import Completion
from rollout.seeds import hashed


def listed_choices(view: View, drawn: Answer, size: int) -> tuple[list[Answer], NDArray[np.float64]]:
    """`size` answers, `drawn` first, and how many draws each stands for. TRL needs groups of one size."""
    assert drawn.request and drawn.probabilities, "only a model's choices have probabilities"
    chances, answers = drawn.probabilities, {}
    for (label, action), token in zip(view.choices, drawn.request.allowed_ids, strict=True):
        completion = Completion([token], [log(max(chances[action], float_info.min))])
        answers[action] = drawn._replace(text=f" {label}", action=action, completion=completion)
    shares = chances if len(chances) <= size else _likeliest(chances, size, drawn.action, drawn.request.seed)
    actions = list(islice(cycle(dict.fromkeys([drawn.action, *shares])), size))
    copies = Counter(actions)
    weights = [shares[action] / copies[action] * size for action in actions]
    return [answers[action] for action in actions], np.array(weights)


def _likeliest(chances: Probabilities, size: int, drawn: int, seed: int) -> Probabilities:
    """For more actions than rows. One of the least likely stands for them all, drawn by its probability."""
    ranked = sorted(chances, key=chances.__getitem__, reverse=True)
    rest = np.array([chances[action] for action in ranked[size - 1 :]]) + float_info.min
    if drawn in ranked[: size - 1]:
        drawn = ranked[size - 1 + np.random.default_rng(hashed(seed)).choice(len(rest), p=rest / rest.sum())]
    return {action: chances[action] for action in ranked[: size - 1]} | {drawn: float(rest.sum())}


def written_calls(view: View, drawn: Sequence[Answer], policy: ModelPolicy) -> list[Answer]:
    """A call for each legal action that no drawn answer has, if the sampler would have room to write it."""
    tokenizer, taken = policy.writer.tokenizer, {answer.action for answer in drawn if answer.readable}
    last_ids = (answer.completion.ids[-1] for answer in drawn if answer.completion and answer.completion.ids)
    # A model may have several end tokens, and ends its turns with one of them.
    end = next((token for token in last_ids if token in policy.decoding.stop_ids), tokenizer.eos_token_id)
    calls = []
    for _, action in view.choices:
        if action not in taken:
            text = drawn[0].prompt.world.action_text(action)
            ids = [*tokenizer.encode(text, add_special_tokens=False), end]
            if len(ids) - 1 > policy.decoding.max_tokens:
                continue
            # TRL applies no importance correction where the sampler's log-probability is unknown.
            completion = Completion(ids, [nan] * len(ids))
            calls.append(Answer(drawn[0].prompt, text, action, True, drawn[0].request, completion, written=True))
    return calls


def kept_with_best_call(totals: NDArray[np.float64], size: int) -> list[int]:
    """Which to keep, of `size` drawn answers and then the written calls. The best takes the last drawn one's place."""
    best = int(totals.argmax())
    return [*range(size - 1), max(best, size - 1)]
