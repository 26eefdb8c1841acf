"""Which policies are seeds of one method, and what to call each group."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any, NamedTuple

from pyre_rl.report.recipes import Recipe, Settings, spelt_out
from pyre_sim.errors import plain_text

MOST_KEYS_IN_LABEL = 3
LONGEST_VALUE = 40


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


def _whole_text(value: Any, values: Sequence[Any]) -> str:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    if Path(text).is_absolute():
        folders = [Path(other).parent for other in values if isinstance(other, str) and Path(other).is_absolute()]
        # With only the root in common they may be no paths at all, as the system prompt "/no_think" is not.
        if (common := Path(os.path.commonpath(folders))).name:
            text = os.path.relpath(text, common)
    return plain_text(" ".join(text.split()))


def _value_text(value: Any, values: Sequence[Any]) -> str:
    """`values` are all that the setting takes."""
    if value is None:
        return "default"
    text = _whole_text(value, values)
    if len(text) <= LONGEST_VALUE:
        return text
    # Long values often start alike, as a list of modules or a prompt does, so what is shown begins near their parting.
    others = {_whole_text(other, values) for other in values} - {text}
    shared = max((sum(takewhile(bool, map(eq, text, other))) for other in others), default=0)
    if shared > LONGEST_VALUE - 10:
        text = "..." + text[min(shared - 10, len(text) - LONGEST_VALUE + 3) :]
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
    recipes = [member.recipe for member in members if member.recipe]
    for place, member in enumerate(members):
        if (recipe := member.recipe) is None:
            groups.append(Group([place], member.label))
            continue
        own = spelt_out(recipe, recipes)
        group = next((group for settings, group in methods if settings == own), None)
        note = _why_apart(member, recipe, group, members)
        if group and not note:
            group.members.append(place)
            group.seeds.append(recipe.seed)
            continue
        groups.append(Group([place], member.label, [recipe.seed], note=note))
        if not note:
            methods.append((own, groups[-1]))
    seeded = any(len(group.members) > 1 for group in groups)
    for settings, group in methods:
        label, group.settings = _describe(settings, [each for each, _ in methods])
        if seeded:
            # Values that were cut short may read alike.
            taken = {other.label for other in groups if other is not group}
            group.label = f"{label} [{group.label}]" if label in taken else label
    return groups
