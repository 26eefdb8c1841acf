"""Scoring a decision's actions by playing each on a fork."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from pyre_sim.user_files import Settings
from pyre_sim.world import Actions, Episodes, World
from reward import Scorer
from rollout.loop import play
from rollout.policies.base import Policy, ScriptedPolicy


class ForkSettings(Settings):
    continuation: Literal["explorer", "policy", "none"] = "explorer"
    """Who plays on after the action. The explorer is cheap but a teacher; the policy is unbiased but slow."""
    horizon: int = Field(default=20, ge=1, le=10_000)
    """The steps in a fork, the action's own included."""
    discount: float = Field(default=0.9, ge=0, lt=1)
    """Undiscounted, the rubrics pay more for pacing beside an exit than for leaving."""
    futures: int = Field(default=1, ge=1, le=256)
    """Forks an action, each with its own luck. More give steadier rewards."""


def continuation_of(settings: ForkSettings, world: World, policy: Policy) -> Policy:
    return policy if settings.continuation == "policy" else ScriptedPolicy(world, "explorer")


def fork_returns(
    episodes: Episodes,
    actions: Actions,
    continuation: Policy,
    scorer: Scorer,
    settings: ForkSettings,
    on_stepped: Callable[[int], object] = lambda forks: None,
) -> NDArray[np.float64]:
    """Discounted sums as `[decision, sample, rubric]`, for `actions` as `[decision, sample]`."""
    decisions, samples = actions.shape
    codes, ranks = np.unique(actions.ravel(), return_inverse=True)
    pairs = np.stack([np.repeat(np.arange(decisions), samples), ranks], axis=1)
    distinct, pair_of_sample = np.unique(pairs, axis=0, return_inverse=True)
    rows, opening = np.repeat(distinct, settings.futures, axis=0).T
    forks = episodes.fork(rows, futures=np.tile(np.arange(settings.futures), len(distinct)))
    horizon = 1 if settings.continuation == "none" else settings.horizon
    returns = np.zeros((len(forks), len(scorer.names)))
    for delay, step in enumerate(play(forks, continuation, scorer, horizon, codes[opening])):
        returns[step.rows] += settings.discount**delay * step.scores
        on_stepped(len(step.rows))
    mean_returns = returns.reshape(len(distinct), settings.futures, -1).mean(axis=1)
    return mean_returns[pair_of_sample.ravel()].reshape(decisions, samples, -1)
