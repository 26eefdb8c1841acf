"""The policies to compare, each loaded once to check it before anything is played."""

import gc
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from pyre_rl.commands import options
from pyre_rl.report.grouping import Member
from pyre_rl.report.recipes import Recipe, read_recipe
from pyre_rl.report.training import read_training
from pyre_sim.errors import UsageError
from pyre_sim.paths import expanded
from pyre_sim.world import World
from rollout.evaluation.saved_episodes import Source
from rollout.policies.base import Policy
from rollout.policies.loading import identify, may_be_a_language_model

NO_WEIGHTS = sha256().hexdigest()


class Entrant(NamedTuple):
    name: str
    """As it was typed."""
    label: str
    source: Source
    description: dict[str, Any]
    training: dict[str, Any] | None
    recipe: Recipe | None

    @property
    def recognisable(self) -> bool:
        """A folder whose weights were not hashed would pass for its retrained self."""
        return self.source.policy.get("weights_sha256") != NO_WEIGHTS

    @property
    def member(self) -> Member:
        return Member(self.label, self.recipe, self.source.policy.get("weights_sha256") if self.recognisable else None)


@contextmanager
def loaded(arguments: Namespace, name: str, world: World) -> Iterator[Policy]:
    if may_be_a_language_model(name, world):
        # The last model goes before the next comes: its modules hold one another in cycles.
        gc.collect()
    with closing(options.chosen_policy(Namespace(**vars(arguments), policy=name), world)) as policy:
        yield policy


def _labels(names: Sequence[str], world: World) -> list[str]:
    """A folder goes by its own name, unless that is another policy's too."""
    short = [expanded(name).resolve().name if _folder(name, world) else name for name in names]
    return [label if label and short.count(label) == 1 else name for label, name in zip(short, names, strict=True)]


def _folder(name: str, world: World) -> Path | None:
    path = expanded(name)
    return path if name.lower() not in world.scripted_policies and path.is_dir() else None


def _described(arguments: Namespace, name: str, world: World) -> tuple[Source, dict[str, Any]]:
    with loaded(arguments, name, world) as policy:
        return Source.of(world, arguments.scenario, name, policy), policy.describe()


def check_entrants(arguments: Namespace, world: World) -> list[Entrant]:
    names = arguments.policies
    # What is quick to check comes first, so that a slip in the last name waits for no model.
    for index, name in enumerate(names):
        if name in names[:index]:
            raise UsageError(f"the policy {name} is given twice")
        identify(name, world)
    trainings = [read_training(folder) if (folder := _folder(name, world)) else None for name in names]
    recipes = [read_recipe(folder.resolve()) if (folder := _folder(name, world)) else None for name in names]
    entrants: list[Entrant] = []
    for name, label, training, recipe in zip(names, _labels(names, world), trainings, recipes, strict=True):
        entrant = Entrant(name, label, *_described(arguments, name, world), training, recipe)
        twin = next((other for other in entrants if other.source == entrant.source), None)
        # An endpoint's address is never stored, so two that serve models of one name look alike.
        # Equal weights are one policy, as when a sweep's setting has no effect, and may share their episodes.
        if twin and arguments.keep and entrant.recognisable and not entrant.member.weights:
            raise UsageError(f"saved episodes cannot tell {name} from {twin.name}: leave out one of them, or --keep")
        entrants.append(entrant)
    return entrants
