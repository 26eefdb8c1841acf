"""A world's rubrics, the outcome and a user's own rubrics, as the columns of one table."""

import runpy
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError, one_of
from pyre_sim.mix import MixedWorld
from pyre_sim.world import Facts, World
from reward.rubric import Rubric, outcome

DEFAULT_WEIGHTS = {"outcome": 2.0}


class Scorer:
    """Scores steps. `custom` maps a name to `file.py:function` or `module:function`; weights default to 1."""

    def __init__(
        self, world: World, weights: Mapping[str, float] | None = None, custom: Mapping[str, str] | None = None
    ) -> None:
        own = _rubrics_of(world)
        self._rubrics = own | {outcome.__name__: outcome}
        self.world_rubrics = self.published = tuple(own)
        """The first columns, whose plain sum is the world's own reward. `published` is the released name."""
        for name, target in (custom or {}).items():
            if name.lower() in map(str.lower, self._rubrics):
                raise UsageError(f"the rubric name {name!r} is taken: give your own another")
            self._rubrics[name] = _load_custom(name, target)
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
    rubrics: Sequence[Any] = world.rubrics or import_module(f"reward.{world.name}").RUBRICS
    named = {rubric.__name__: rubric for rubric in rubrics}
    if len(named) < len(rubrics) or outcome.__name__ in named:
        raise UsageError(f"each rubric of the world {world.name!r} needs a name of its own, other than 'outcome'")
    return named


def _of_member(index: int, rubric: Rubric, facts: Facts) -> NDArray[np.float64]:
    scores, own = np.zeros(len(facts)), facts["member"] == index
    scores[own] = rubric(facts[str(index)][own])
    return scores


def _load_custom(name: str, target: str) -> Rubric:
    source, _, function = target.rpartition(":")
    if not source:
        raise UsageError(f"rubric {name!r}: write file.py:function or module:function, not {target!r}")
    try:
        rubric = runpy.run_path(source)[function] if source.endswith(".py") else resolve_name(target)
    except Exception as error:
        raise UsageError(f"rubric {name!r}: cannot load {target}: {type(error).__name__}: {error}") from error

    def checked(facts: Facts) -> NDArray[np.float64]:
        try:
            # A copy, so that a rubric which writes to its facts cannot change another's.
            scores = np.asarray(rubric(facts.copy()), np.float64)
        except Exception as error:
            known = ", ".join(facts.dtype.names or ())
            raise UsageError(f"rubric {name!r} failed: {type(error).__name__}: {error}. Facts: {known}.") from error
        if scores.shape != facts.shape or not np.isfinite(scores).all():
            raise UsageError(f"rubric {name!r} must return one finite number for each row of its facts")
        return scores

    return checked
