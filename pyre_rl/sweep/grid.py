"""From `--over` and `--seeds` to the configs to train. A variant is one combination of the `--over` values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations, product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from pyre_sim.errors import UsageError, plain_text
from pyre_sim.limits import check_limit
from pyre_sim.outside.settings import deciding
from pyre_sim.user_files import differences
from train.config.loading import Override, key_of, load_config
from train.config.schema import Config
from train.launch import check_ignored

MAX_RUNS = 500
DEFAULT_SEEDS = 3
SEED_KEYS = ("seed", "trainer.seed")


class Base(NamedTuple):
    """What all runs share: the config, `--set` and `--world`."""

    source: str | Path
    overrides: Sequence[Override]

    def load(self, settings: Sequence[str]) -> Config:
        return load_config(self.source, [*self.overrides, *settings])


class Variant(NamedTuple):
    settings: tuple[str, ...]
    """Each is `key=value`, as `--set` takes it."""
    config: Config

    @property
    def label(self) -> str:
        return label_of(self.settings)


class Grid(NamedTuple):
    base: Base
    variants: list[Variant]
    seeds: list[int]


def label_of(settings: Sequence[str]) -> str:
    return plain_text(" ".join(settings)) or "the config"


def without_seed(config: Config) -> dict[str, Any]:
    return config.model_dump(mode="json", exclude={"seed"})


@contextmanager
def naming(settings: Sequence[str]) -> Iterator[None]:
    """A mistake found inside says which variant has it."""
    try:
        yield
    except UsageError as error:
        if settings:
            error.add_note(f"That is with {label_of(settings)}.")
        raise


def split_values(text: str) -> list[str]:
    """At the commas that are outside YAML's brackets, braces and quotes."""
    values, depth, quote, escaped = [""], 0, "", False
    for at, char in enumerate(text):
        if escaped:
            escaped = False
        elif quote:
            escaped = text.startswith("''" if quote == "'" else "\\", at)
            if char == quote and not escaped:
                quote = ""
        # A quotation mark inside a word, as in "it's", opens nothing.
        elif char in "'\"" and values[-1].rstrip()[-1:] in ("", *("[{,:" if depth else "")):
            quote = char
        elif char in "[{":
            depth += 1
        elif char in "]}":
            depth = max(depth - 1, 0)
        elif char == "," and not depth:
            values.append("")
            continue
        values[-1] += char
    if depth or quote:
        raise UsageError(f"--over: a {'quotation mark' if quote else 'bracket'} is never closed in {text!r:.80}")
    return [value.strip() for value in values]


def _axes(over: Sequence[str], base: Base) -> dict[str, list[str]]:
    """For each key, its settings."""
    axes: dict[str, list[str]] = {}
    for given in over:
        spelling, equals, text = given.partition("=")
        if not (equals and (key := key_of(given))):
            raise UsageError(f"--over takes KEY=A,B, as in trainer.learning_rate=1e-4,3e-4, not {given!r:.80}")
        values = split_values(text)
        if not all(values):
            raise UsageError(f"--over {key} has an empty value. For none, write null")
        if key in map(key_of, base.overrides):
            raise UsageError(f"{key} is both set for all runs and in --over: leave one out")
        key = "seed" if key in SEED_KEYS else key
        if key in axes:
            raise UsageError(f"--over names {key} twice: give all its values at once, as in {key}=A,B")
        axes[key] = [f"{spelling.strip()}={value}" for value in values]
    return axes


def check_distinct(variants: Sequence[Variant]) -> None:
    contents = [(variant, without_seed(variant.config)) for variant in variants]
    for (one, first), (other, second) in combinations(contents, 2):
        if first == second:
            raise UsageError(f"--over gives the same config twice: {one.label} and {other.label}")


def _episodes_depend_on(config: Config) -> dict[str, Any]:
    return {"world": config.world, "scenario": config.scenario, "environment": deciding(config.environment)}


def _check_comparable(variants: Sequence[Variant]) -> None:
    first = variants[0].config
    for _, config in variants:
        for key, *_ in differences(_episodes_depend_on(first), _episodes_depend_on(config)):
            raise UsageError(
                f"the runs would differ in {key}, and a report plays all of them on the same episodes: "
                f"make one sweep for each {key}"
            )
        if config.seed != first.seed:
            raise UsageError("a value of --over holds a seed: give seeds with --seeds N or --over seed=A,B")
        if config.trainer.get("push_to_hub"):
            raise UsageError(
                "trainer.push_to_hub would push every run to one repository: turn it off, and 'pyre-rl push' the best"
            )


def _variant(base: Base, settings: tuple[str, ...]) -> Variant:
    with naming(settings):
        config = base.load(settings)
        check_ignored(config, base.source, [*base.overrides, *settings])
    return Variant(settings, config)


def make_grid(base: Base, over: Sequence[str], seed_count: int | None) -> Grid:
    axes = _axes(over, base)
    listed = axes.pop("seed", None)
    if listed and seed_count:
        raise UsageError("give seeds with --seeds N or with --over seed=A,B, not both")
    count = len(listed) if listed else seed_count or DEFAULT_SEEDS
    check_limit(count * prod(map(len, axes.values())), MAX_RUNS, "runs")
    variants = [_variant(base, settings) for settings in product(*axes.values())]
    _check_comparable(variants)
    check_distinct(variants)
    settings, first = variants[0]
    # Each goes through the config's own check of a seed.
    seeds = [base.load([*settings, seed]).seed for seed in listed or (f"seed={first.seed + n}" for n in range(count))]
    if len(set(seeds)) < len(seeds):
        raise UsageError(f"--over gives the seed {max(seeds, key=seeds.count)} twice")
    return Grid(base, variants, seeds)
