"""Which policies are seeds of one method, and what to call each group."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pyre_sim.errors import UsageError
from pyre_sim.outside.settings import PACING
from pyre_sim.user_files import parse_mapping, read_text
from train.runs.folder import FREE_ON_RESUME, run_of

BOOKKEEPING = (
    *FREE_ON_RESUME,
    *(f"environment.{name}" for name in PACING),
    *(f"trainer.{name}" for name in ("run_name", "project", "log_", "logging_", "disable_tqdm", "verbose")),
    "format_version",
)
"""The starts of the keys that change nothing learnt."""
MOST_KEYS_IN_LABEL = 3
LONGEST_VALUE = 40

Settings = dict[str, Any]
"""By dotted key."""


class Recipe(NamedTuple):
    """All that decided a run's weights."""

    settings: Settings
    seed: Any
    finished: bool


class Member(NamedTuple):
    label: str
    recipe: Recipe | None
    weights: str | None
    """Their hash."""


@dataclass
class Group:
    members: list[int]
    """Places in the list of policies."""
    label: str
    seeds: list[Any] = field(default_factory=list)
    """Empty for a policy that is no run."""
    settings: Settings = field(default_factory=dict)
    """Those in which it differs from another group."""
    note: str | None = None
    """Why a run is kept out of its method's group."""


def _flattened(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def read_recipe(folder: Path) -> Recipe | None:
    """Of a run, or of a policy or checkpoint in one."""
    if (run := run_of(folder)) is None:
        return None
    try:
        # This fills in the keys that an older release did not have.
        config = run.config().in_use()
    except UsageError:
        config = parse_mapping(read_text(run.config_file), str(run.config_file))
    settings = dict(_flattened(json.loads(json.dumps(config, default=str))))
    # Validation decides which policy is the best one, and nothing else.
    ignored = BOOKKEEPING if folder in (run.best_adapter, run.best_policy) else (*BOOKKEEPING, "evaluation.")
    settings = {key: value for key, value in settings.items() if not key.startswith(ignored)}
    if settings.get("grouping") == "decision":
        del settings["grouping"]
    if folder not in (run.path, run.adapter, run.policy):
        settings["weights"] = folder.relative_to(run.path).as_posix()
    record = run.record()
    # Each process brings a batch of its own.
    if record.get("world_size", 1) != 1:
        settings["processes"] = record["world_size"]
    seed = settings.pop("seed", 0)
    # A checkpoint is whole, however far its run has come since.
    return Recipe(settings, seed, bool(record.get("finished")) or folder.parent == run.checkpoints)


def _differing(methods: Sequence[Settings]) -> list[str]:
    keys = dict.fromkeys(key for settings in methods for key in settings)
    return [key for key in keys if any(settings.get(key) != methods[0].get(key) for settings in methods)]


def _telling(keys: Sequence[str], methods: Sequence[Settings]) -> list[str]:
    """A few of `keys` that tell all the methods apart."""

    def kinds(chosen: Sequence[str]) -> int:
        return len({json.dumps([settings.get(key) for key in chosen]) for settings in methods})

    chosen: list[str] = []
    while kinds(chosen) < kinds(keys):
        chosen.append(max(keys, key=lambda key: kinds([*chosen, key])))
    return chosen


def _value_text(value: Any, others: Sequence[Any]) -> str:
    if value is None:
        return "default"
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    if Path(text).is_absolute():
        folders = [Path(other).parent for other in others if isinstance(other, str) and Path(other).is_absolute()]
        text = os.path.relpath(text, os.path.commonpath(folders))
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_VALUE else text[: LONGEST_VALUE - 3] + "..."


def _describe(settings: Settings, methods: Sequence[Settings]) -> tuple[str, Settings]:
    """A label, and the settings that differ. Two algorithms differ in most keys, so theirs are not compared."""
    algorithm = settings.get("algorithm")
    alike = [other for other in methods if other.get("algorithm") == algorithm]
    keys = _differing(alike)
    shown = keys if len(keys) <= MOST_KEYS_IN_LABEL else _telling(keys, alike)
    parts = [f"{key}={_value_text(settings.get(key), [other.get(key) for other in alike])}" for key in shown]
    if len(alike) < len(methods) or not keys:
        parts, keys = [str(algorithm), *parts], ["algorithm", *keys]
    hidden = len(set(keys) - {"algorithm", *shown})
    return ", ".join(parts) + (f" (+{hidden} more)" if hidden else ""), {key: settings.get(key) for key in keys}


def _why_apart(member: Member, recipe: Recipe, group: Group | None, members: Sequence[Member]) -> str | None:
    if not recipe.finished:
        return "has not finished training"
    for seed, place in zip(group.seeds, group.members, strict=True) if group else ():
        if seed == recipe.seed:
            return f"repeats the settings and the seed of {members[place].label}"
        if member.weights and member.weights == members[place].weights:
            return f"has the same weights as {members[place].label}"
    return None


def group_by_seed(members: Sequence[Member]) -> list[Group]:
    """Every policy is in one group, in the order given. If none has a second seed, all keep their own labels."""
    groups: list[Group] = []
    methods: list[tuple[Settings, Group]] = []
    for place, member in enumerate(members):
        if (recipe := member.recipe) is None:
            groups.append(Group([place], member.label))
            continue
        group = next((group for settings, group in methods if settings == recipe.settings), None)
        note = _why_apart(member, recipe, group, members)
        if group and not note:
            group.members.append(place)
            group.seeds.append(recipe.seed)
            continue
        groups.append(Group([place], member.label, [recipe.seed], note=note))
        if not note:
            methods.append((recipe.settings, groups[-1]))
    seeded = any(len(group.members) > 1 for group in groups)
    for settings, group in methods:
        label, group.settings = _describe(settings, [each for each, _ in methods])
        if seeded:
            # Values that were cut short may read alike.
            taken = {other.label for other in groups if other is not group}
            group.label = f"{label} [{group.label}]" if label in taken else label
    return groups
