"""Logistic regression that learns from one example at a time, and follows a target that moves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

MEMORY = 20_000
"""Over about this many examples, its uncertainty about a weight grows back to what it started with."""


class OnlineLogistic:
    """An extended Kalman filter on the weights, with a standard normal prior.

    Each step is Newton's, so there is no learning rate to tune, and the few hundred episodes of a language model's
    run are enough to learn from.
    """

    def __init__(self, feature_count: int) -> None:
        # The last weight is the intercept.
        self._weights = np.zeros(feature_count + 1)
        self._prior = np.eye(feature_count + 1)
        self._covariance = self._prior.copy()

    def logits(self, features: NDArray[np.float64]) -> NDArray[np.float64]:
        return features @ self._weights[:-1] + self._weights[-1]

    def learn(self, features: NDArray[np.float64], label: bool) -> float:
        """Returns the chance that it gave a true label, before it saw this one."""
        example = np.append(features, 1.0)
        chance = float(1 + np.tanh(example @ self._weights / 2)) / 2
        self._covariance += (self._prior - self._covariance) / MEMORY
        direction, curvature = self._covariance @ example, chance * (1 - chance)
        damping = 1 + curvature * (example @ direction)
        self._weights += direction * (label - chance) / damping
        self._covariance -= np.outer(direction, direction) * (curvature / damping)
        return chance

    def state(self) -> dict[str, Any]:
        return {"weights": self._weights.tolist(), "covariance": self._covariance.tolist()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._weights = np.array(state["weights"])
        self._covariance = np.array(state["covariance"])
