"""All that decided a run's weights, in a form that can be compared with another run's."""

import json
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pyre_sim.errors import UsageError
from pyre_sim.outside.settings import PACING
from pyre_sim.registry import WORLDS, load_world
from pyre_sim.user_files import parse_mapping, read_text
from reward.scorer import DEFAULT_WEIGHTS
from train.config.schema import Config
from train.curriculum import STORED_IF_SET, CurriculumSettings
from train.ppo.options import Options
from train.runs.folder import FREE_ON_RESUME, run_of

BOOKKEEPING = (
    *FREE_ON_RESUME,
    *(f"environment.{name}" for name in PACING),
    *(f"trainer.{name}" for name in ("run_name", "project", "trackio_", "log_", "logging_", "disable_tqdm", "verbose")),
    "format_version",
)
"""The starts of the keys that change nothing learnt."""

Settings = dict[str, Any]
"""By dotted key."""


class Recipe(NamedTuple):
    settings: Settings
    """Those in its config."""
    seed: Any
    finished: bool
    defaults: Settings
    """What it takes for those that a config may leave out."""


def _entries(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        # Deeper down, one run may have a mapping where another has a list, as in `trainer.policy_kwargs.net_arch`.
        if isinstance(value, Mapping) and prefix.count(".") < 2:
            yield from _entries(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _flattened(config: Mapping[str, Any]) -> Settings:
    entries = _entries(json.loads(json.dumps(config, default=str)))
    # A rubric is found by its name in any case.
    return {key.lower() if key.startswith("reward.weights.") else key: value for key, value in entries}


def _defaults(config: Config, record: Mapping[str, Any]) -> Settings:
    weights = {name: DEFAULT_WEIGHTS.get(name.lower(), 1.0) for name in config.reward.weights}
    # A scenario or the user's own world may be gone by now, so its stages are not known.
    stages = load_world(config.world).stages if config.world in WORLDS and not config.scenario else None
    unstored = {key: CurriculumSettings.model_fields[key].default for key in STORED_IF_SET}
    defaults = {"reward": {"weights": weights}, "curriculum": {"stages": stages, **unstored}}
    if config.algorithm == "ppo":
        trainer = Options.model_construct().model_dump()
        return _flattened(defaults | {"trainer": trainer, "ppo": {"encoding": record.get("encoding")}})
    # Imported here, so that only runs of language models wait for TRL.
    from train.trl_bridge.defaults import option_defaults

    grouping = "decision" if config.algorithm == "grpo" else None
    return _flattened({**defaults, **option_defaults(config.algorithm, record), "grouping": grouping})


def read_recipe(folder: Path) -> Recipe | None:
    """Of a run, or of a policy or checkpoint in one."""
    if (run := run_of(folder)) is None:
        return None
    record = run.record()
    try:
        # This fills in the keys that an older release did not have.
        config = run.config()
    except UsageError:
        written, defaults = parse_mapping(read_text(run.config_file), str(run.config_file)), {}
    else:
        written, defaults = config.in_use(), _defaults(config, record)
    # Validation decides which policy is the best one, and nothing else.
    ignored = BOOKKEEPING if folder in (run.best_adapter, run.best_policy) else (*BOOKKEEPING, "evaluation.")
    settings = {}
    for key, value in _flattened(written).items():
        # A null asks for the default, except in place of a library's number, where it means no limit.
        if value is None and key.startswith("trainer.") and type(defaults.get(key)) in (int, float):
            value = "null"
        if value is not None and not key.startswith(ignored):
            settings[key] = value
    if folder not in (run.path, run.adapter, run.policy):
        settings["weights"] = folder.relative_to(run.path).as_posix()
    # Each process brings a batch of its own.
    settings["processes"] = record.get("world_size", 1)
    seed = settings.pop("seed", 0)
    # A checkpoint is whole, however far its run has come since.
    return Recipe(settings, seed, bool(record.get("finished")) or folder.parent == run.checkpoints, defaults)


def spelt_out(recipe: Recipe, recipes: Sequence[Recipe]) -> Settings:
    """Its settings, with its default for each key that only other runs of its algorithm write."""
    alike = [other for other in recipes if other.settings.get("algorithm") == recipe.settings.get("algorithm")]
    # Only the runs that weigh a rubric know its name.
    defaults = ChainMap(recipe.defaults, *(other.defaults for other in alike))
    settings = {}
    for key in dict.fromkeys(key for other in alike for key in other.settings):
        if key in recipe.settings:
            settings[key] = recipe.settings[key]
        elif defaults.get(key) is not None:
            settings[key] = defaults[key]
    return settings
