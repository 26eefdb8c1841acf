"""The one rollout loop. Training, evaluation and play all run on it."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError
from pyre_sim.world import Actions, Episodes, Rows, as_actions
from reward import Scorer
from rollout.policies.base import Policy, Turn


class Step(NamedTuple):
    """One step of every episode that was still running."""

    rows: Rows
    turn: Turn
    scores: NDArray[np.float64]
    """A row for each of `rows`, a column for each of the scorer's names."""


def play(
    episodes: Episodes, policy: Policy, scorer: Scorer, horizon: int | None = None, opening: Actions | None = None
) -> Iterator[Step]:
    """Plays to the end, or for `horizon` steps. `opening` stands in for the policy's first actions."""
    for step in count() if horizon is None else range(horizon):
        rows = episodes.running()
        if not len(rows):
            return
        turn = Turn(opening) if step == 0 and opening is not None else policy.act(episodes, rows)
        if not isinstance(turn, Turn):
            raise UsageError(f"a policy's act must return a Turn, not {turn!r:.80}")
        # A user's policy may give a list.
        turn = turn._replace(actions=as_actions(turn.actions))
        yield Step(rows, turn, scorer(episodes.step(rows, turn.actions)))
