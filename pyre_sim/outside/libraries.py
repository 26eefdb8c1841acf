"""Environments by their id in Gymnasium's registry, or in GEM's."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from importlib import import_module
from typing import Any

from pyre_sim.errors import UsageError, suggest
from pyre_sim.outside.settings import EnvironmentSettings
from pyre_sim.outside.source import Maker, Source
from pyre_sim.outside.threads import generators_kept


def from_gymnasium(target: str) -> Source:
    """`ID`, or `module:ID` where importing the module registers it."""

    def prepare(settings: EnvironmentSettings) -> Maker:
        import gymnasium

        # Its checker warns of every text that is outside a Text space's few characters.
        keywords = {"disable_env_checker": True, **settings.kwargs}
        return lambda: gymnasium.make(target, **deepcopy(keywords))

    return Source(f"gym:{target}", prepare)


def from_gem(target: str) -> Source:
    def prepare(settings: EnvironmentSettings) -> Maker:
        gem = _import_gem()
        known = import_module("gem.envs.registration").ENV_REGISTRY
        if target not in known:
            raise UsageError(f"GEM has no environment {target!r}. {suggest(target, known)}")
        return lambda: gem.make(target, **deepcopy(settings.kwargs))

    return Source(f"gem:{target}", prepare)


def _import_gem() -> Any:
    try:
        with _logging_kept(), generators_kept():
            return import_module("gem")
    except ImportError as error:
        raise UsageError(
            f"a gem: world needs the package gem-llm ({error}): install pyre-rl[gem], on Python 3.11"
        ) from error


@contextmanager
def _logging_kept() -> Iterator[None]:
    """Importing GEM calls `logging.basicConfig`, which does nothing if the root logger has a handler."""
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)
