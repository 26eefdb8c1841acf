"""A world's rubrics, the outcome and a user's own rubrics, as the columns of one table."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError, one_of
from pyre_sim.mix import MixedWorld
from pyre_sim.world import Facts, World
from reward.rubric import Rubric, outcome
from reward.user_rubrics import user_rubric

DEFAULT_WEIGHTS = {"outcome": 2.0}


class Scorer:
    """Scores steps. `custom` maps a name to a function, `file.py:function` or `module:function`."""

    def __init__(
        self, world: World, weights: Mapping[str, float] | None = None, custom: Mapping[str, str | Rubric] | None = None
    ) -> None:
        own = _rubrics_of(world)
        self._rubrics = own | {outcome.__name__: outcome}
        self.world_rubrics = self.published = tuple(own)
        """The first columns, whose plain sum is the world's own reward. `published` is the released name."""
        for name, target in (custom or {}).items():
            if name.lower() in map(str.lower, self._rubrics):
                raise UsageError(f"the rubric name {name!r} is taken: give your own another")
            self._rubrics[name] = user_rubric(name, target)
        self.names = tuple(self._rubrics)
        chosen = {one_of(name, self.names, "rubric"): weight for name, weight in (weights or {}).items()}
        self.weights = np.array([(DEFAULT_WEIGHTS | chosen).get(name, 1.0) for name in self.names])

    def __call__(self, facts: Facts) -> NDArray[np.float64]:
        """Unweighted, with a row a step and a column a name."""
        scores = np.empty((len(self.names), len(facts)))
        for column, rubric in enumerate(self._rubrics.values()):
            scores[column] = rubric(facts)
        # Adding zero turns the -0.0 of an idle penalty into 0.0.
        return scores.T + 0.0


def _rubrics_of(world: World) -> dict[str, Rubric]:
    if isinstance(world, MixedWorld):
        return {
            f"{member.name}-{name}": partial(_of_member, index, rubric)
            for index, member in enumerate(world.members)
            for name, rubric in _rubrics_of(member).items()
        }
    rubrics: Sequence[Any] = world.rubrics or import_module(f"reward.{world.name.replace('-', '_')}").RUBRICS
    named = {rubric.__name__: rubric for rubric in rubrics}
    if len(named) < len(rubrics) or outcome.__name__ in named:
        raise UsageError(f"each rubric of the world {world.name!r} needs a name of its own, other than 'outcome'")
    return named


def _of_member(index: int, rubric: Rubric, facts: Facts) -> NDArray[np.float64]:
    scores, own = np.zeros(len(facts)), facts["member"] == index
    scores[own] = rubric(facts[str(index)][own])
    return scores
