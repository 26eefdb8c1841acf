"""Scoring a decision's actions by playing each on a fork."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from pyre_sim.user_files import Settings
from pyre_sim.world import Actions, Episodes, Rows, World
from reward import Scorer
from rollout.loop import play
from rollout.policies.base import Policy
from rollout.policies.loading import public_name
from rollout.policies.text import TextPolicy
from rollout.prompts.text import Answer

OWN_CONTINUATIONS = ("stand-in", "policy", "none")


class ForkSettings(Settings):
    continuation: str = Field(default="explorer", min_length=1)
    """Who plays on after the action: the `policy` itself, which is slow; a `stand-in` distilled from it; `none`; or
    any policy that can be loaded by name, which is then a teacher."""
    horizon: int = Field(default=20, ge=1, le=10_000)
    """The steps in a fork, the action's own included."""
    discount: float = Field(default=0.9, ge=0, lt=1)
    """Undiscounted, the rubrics pay more for pacing beside an exit than for leaving."""
    futures: int = Field(default=1, ge=1, le=256)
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
    codes, numbers = np.unique(actions, return_inverse=True)
    pairs = np.stack([rows, numbers], axis=1)
    distinct, firsts, pair_of_action = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    forked_rows, opening = np.repeat(distinct, settings.futures, axis=0).T
    forks = episodes.fork(forked_rows, futures=np.tile(np.arange(settings.futures), len(distinct)))
    if answers and isinstance(policy, TextPolicy):
        policy.writer.remember(
            forks, np.arange(len(forks)), [answers[at] for at in firsts.repeat(settings.futures).tolist()]
        )
    horizon = 1 if settings.continuation == "none" else settings.horizon
    returns, steps = np.zeros((len(forks), len(scorer.names))), 0
    for delay, step in enumerate(play(forks, policy, scorer, horizon, codes[opening])):
        returns[step.rows] += settings.discount**delay * step.scores
        steps += len(step.rows)
    return returns.reshape(len(distinct), settings.futures, -1).mean(axis=1)[pair_of_action.ravel()], steps
