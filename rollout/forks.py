"""Scoring a decision's actions by playing each on a fork."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from pyre_sim.limits import MAX_FUTURES
from pyre_sim.user_files import Settings
from pyre_sim.world import Actions, Episodes, Rows, World, as_actions
from reward import Scorer
from rollout.loop import play
from rollout.policies.base import Policy
from rollout.policies.loading import public_name
from rollout.policies.text import TextPolicy
from rollout.prompts.text import Answer

OWN_CONTINUATIONS = ("stand-in", "policy", "none")
FORKS_AT_ONCE, FORK_BYTES_AT_ONCE = 65_536, 256 * 2**20
"""More are played in turns, with the same result, so memory does not grow with the batch."""


class ForkSettings(Settings):
    continuation: str = Field(default="explorer", min_length=1)
    """Who plays on after the action: the `policy` itself, which is slow; a `stand-in` distilled from it; `none`; or
    any policy that can be loaded by name, which is then a teacher."""
    horizon: int = Field(default=20, ge=1, le=10_000)
    """The steps in a fork, the action's own included."""
    discount: float = Field(default=0.9, ge=0, lt=1)
    """Undiscounted, the rubrics pay more for pacing beside an exit than for leaving."""
    futures: int = Field(default=1, ge=1, le=MAX_FUTURES)
    """Forks per action, each with its own luck. More give steadier rewards."""
    stand_in_fit: Literal["quick", "close"] = "quick"
    """A `close` fit takes longer, and keeps what the policy does in rare states."""

    @field_validator("continuation")
    @classmethod
    def _spell_one_way(cls, given: str) -> str:
        word = given.lower().replace("_", "-")
        return word if word in (*OWN_CONTINUATIONS, "explorer") else given

    @property
    def teacher(self) -> str | None:
        """The continuation's name, without its folders, if it is not the policy's own."""
        return None if self.continuation in OWN_CONTINUATIONS else public_name(self.continuation)

    def stored(self) -> dict[str, Any]:
        """The default fit is left out, so that a dataset made without that key keeps its fingerprint."""
        return self.model_dump(exclude={"stand_in_fit"} if self.stand_in_fit == "quick" else None)

    def suited_to(self, world: World) -> "ForkSettings":
        """In a world with no explorer the policy plays on, unless told otherwise."""
        if "continuation" in self.model_fields_set or "explorer" in world.scripted_policies:
            return self
        return self.model_copy(update={"continuation": "policy"})


def fork_returns(
    episodes: Episodes,
    rows: Rows,
    actions: Actions,
    policy: Policy,
    scorer: Scorer,
    settings: ForkSettings,
    answers: Sequence[Answer] = (),
) -> tuple[NDArray[np.float64], int]:
    """The discounted sums, as `[action, rubric]`, of each action in its row's episode; and the steps that it took.

    `policy` plays on. A row may be named many times, and equal actions in it share their forks.
    `answers` are those that hold the actions, for a policy that reads its history.
    """
    rows, actions = np.asarray(rows), as_actions(actions)
    pairs = np.stack([rows, np.unique(actions, return_inverse=True)[1]], axis=1)
    distinct, firsts, pair_of_action = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    at_once = max(1, min(FORKS_AT_ONCE, FORK_BYTES_AT_ONCE // max(1, episodes.bytes_each)) // settings.futures)
    returns, steps = np.zeros((len(distinct), len(scorer.names))), 0
    for start in range(0, len(distinct), at_once):
        some = firsts[start : start + at_once]
        said = [answers[at] for at in some.tolist()] if answers else []
        returns[start : start + at_once], played = _play_forks(
            episodes, rows[some], actions[some], policy, scorer, settings, said
        )
        steps += played
    return returns[pair_of_action.ravel()], steps


def _play_forks(
    episodes: Episodes,
    rows: Rows,
    actions: Actions,
    policy: Policy,
    scorer: Scorer,
    settings: ForkSettings,
    answers: Sequence[Answer],
) -> tuple[NDArray[np.float64], int]:
    futures = settings.futures
    forks = episodes.fork(rows.repeat(futures), futures=np.tile(np.arange(futures), len(rows)))
    if answers and isinstance(policy, TextPolicy):
        policy.writer.remember(forks, np.arange(len(forks)), [answer for answer in answers for _ in range(futures)])
    horizon = 1 if settings.continuation == "none" else settings.horizon
    returns, steps = np.zeros((len(forks), len(scorer.names))), 0
    for delay, step in enumerate(play(forks, policy, scorer, horizon, actions.repeat(futures))):
        returns[step.rows] += settings.discount**delay * step.scores
        steps += len(step.rows)
    return returns.reshape(len(rows), futures, -1).mean(axis=1), steps
