"""A linear model on a view's words, distilled from a text policy, to play its forks at a tiny share of the cost.

It learns from nothing but that policy's own choices, and reads only what the policy reads. So it is no teacher.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from pyre_sim.world import Episodes, Rows, View, as_actions
from rollout.policies.base import Policy, Turn
from rollout.policies.word_features import CONTEXT_BUCKETS, WORD_BUCKETS, FeatureReader, Features, Numbers
from rollout.prompts.text import Answer, PromptWriter
from rollout.seeds import hashed

BARRED = -1e9


class Fit(NamedTuple):
    """How closely the stand-in follows its examples."""

    remembered_decisions: int
    half_life: int
    """In decisions. The policy changes, so its latest choices count most."""
    word_ridge: float
    context_ridge: float
    """Contexts carry over between labels, so they are the cheaper explanation."""
    steps: int


FITS = {
    "quick": Fit(remembered_decisions=512, half_life=96, word_ridge=0.3, context_ridge=0.03, steps=25),
    "close": Fit(remembered_decisions=2048, half_life=384, word_ridge=0.03, context_ridge=0.003, steps=200),
}


class Example(NamedTuple):
    text: str
    chances: dict[str, float]
    """Of each legal label."""


def _example(view: View, answers: Sequence[Answer]) -> Example:
    """From the sampler's probabilities, or else from how often each action was drawn."""
    by_action = answers[0].probabilities or Counter(answer.action for answer in answers)
    chances = {label: by_action.get(action, 0) for label, action in view.choices}
    total = sum(chances.values()) or 1
    return Example(view.text, {label: chance / total for label, chance in chances.items()})


class StandIn(Policy):
    """It is fitted afresh to its latest examples, so they are all of its state."""

    def __init__(self, writer: PromptWriter, futures: int = 1, sharpness: float = 1.0, fit: str = "quick") -> None:
        """`sharpness` is the temperature of the examples: the stand-in plays as the policy would at 1."""
        self._writer = writer
        self._futures = futures
        self._sharpness = sharpness
        self._fit = FITS[fit]
        self._reader = FeatureReader(writer.world.labels)
        self._word_weights = np.zeros((WORD_BUCKETS, len(self._reader.columns)))
        self._context_weights = np.zeros(CONTEXT_BUCKETS)
        self.examples: deque[Example] = deque(maxlen=self._fit.remembered_decisions)
        self.agreement = 0.0
        """The probability that it shared with the policy on the latest decisions, before it learnt from them."""

    def _views(self, episodes: Episodes, rows: Rows) -> list[View]:
        # Always with labels, by which it knows the actions.
        return episodes.views(rows, self._writer.settings.style, self._writer.settings.memory, labelled=True)

    def _barred(self, legal: Sequence[Collection[str]]) -> Numbers:
        """To add to logits."""
        barred, columns = np.full((len(legal), len(self._reader.columns)), BARRED), self._reader.columns
        rows = np.repeat(np.arange(len(legal)), list(map(len, legal)))
        barred[rows, [columns[label] for labels in legal for label in labels]] = 0
        return barred

    def _logits(self, texts: Sequence[str], legal: Sequence[Collection[str]]) -> Numbers:
        return self._reader.read(texts).logits(self._word_weights, self._context_weights) + self._barred(legal)

    def _chances(self, examples: Iterable[Example]) -> Numbers:
        return np.array([[example.chances.get(label, 0.0) for label in self._reader.columns] for example in examples])

    def learn(self, episodes: Episodes, rows: Rows, groups: Sequence[Sequence[Answer]]) -> None:
        """`groups` are the policy's draws for `rows`."""
        fresh = list(map(_example, self._views(episodes, rows), groups))
        guessed = softmax(self._logits(*zip(*fresh, strict=True)), axis=1)
        self.agreement = float(np.minimum(guessed, self._chances(fresh)).sum(axis=1).mean())
        self.remember(fresh)

    def remember(self, examples: Iterable[Example]) -> None:
        self.examples.extend(examples)
        if not self.examples:
            return
        texts, legal = zip(*self.examples, strict=True)
        features, recency = self._reader.read(texts), 0.5 ** (np.arange(len(texts))[::-1] / self._fit.half_life)
        words, contexts = np.unique(features.words.indices), np.unique(features.contexts.indices)
        present = Features(features.words[:, words], features.contexts[:, contexts])
        self._word_weights[:], self._context_weights[:] = 0, 0
        self._word_weights[words], self._context_weights[contexts] = _best_weights(
            present, self._barred(legal), self._chances(self.examples) * recency[:, None], self._fit
        )

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        views = self._views(episodes, rows)
        # Forks of one decision often meet the same view.
        numbers: dict[View, int] = {}
        of_row = [numbers.setdefault(view, len(numbers)) for view in views]
        legal = [dict(view.choices) for view in numbers]
        logits = self._logits([view.text for view in numbers], legal)[of_row] * self._sharpness
        labels = np.take(list(self._reader.columns), (logits + self._noise(episodes, rows)).argmax(axis=1)).tolist()
        idle = self._writer.world.idle_action
        return Turn(as_actions([legal[number].get(label, idle) for number, label in zip(of_row, labels, strict=True)]))

    def _noise(self, episodes: Episodes, rows: Rows) -> NDArray[np.float64]:
        """Gumbel noise, which a decision's forks share within each future, so that they differ by the action alone."""
        keys = np.column_stack([episodes.seeds[rows], episodes.steps[rows], rows % self._futures])
        distinct, of_row = np.unique(keys, axis=0, return_inverse=True)
        size = len(self._reader.columns)
        return np.array([np.random.default_rng(hashed(*key)).gumbel(size=size) for key in distinct.tolist()])[of_row]


def _best_weights(features: Features, barred: Numbers, targets: Numbers, fit: Fit) -> tuple[Numbers, Numbers]:
    """The weights of least cross-entropy. A row of `targets` sums to that example's weight."""
    shape = features.words.shape[1], targets.shape[1]
    ridge = np.repeat([fit.word_ridge, fit.context_ridge], [shape[0] * shape[1], features.contexts.shape[1]])

    def split(weights: Numbers) -> tuple[Numbers, Numbers]:
        own, shared = np.split(weights, [shape[0] * shape[1]])
        return own.reshape(shape), shared

    def loss_and_gradient(weights: Numbers) -> tuple[float, Numbers]:
        logprobs = log_softmax(features.logits(*split(weights)) + barred, axis=1)
        errors = np.exp(logprobs) * targets.sum(axis=1, keepdims=True) - targets
        gradient = np.concatenate([(features.words.T @ errors).ravel(), features.contexts.T @ errors.ravel()])
        return (ridge * weights**2).sum() / 2 - (targets * logprobs).sum(), gradient + ridge * weights

    options = {"maxiter": fit.steps, "maxcor": 5}
    return split(minimize(loss_and_gradient, np.zeros(len(ridge)), jac=True, method="L-BFGS-B", options=options).x)
