"""A sweep's folder: its runs, and the record that the jobs which train them share."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from pydantic import BaseModel, Field

from pyre_rl.sweep.grid import Base, Grid, Variant, naming, without_seed
from pyre_sim.errors import UsageError
from pyre_sim.user_files import check_format, differences
from rollout.output import durable
from train.config.schema import Config
from train.runs.folder import LIMITS, RunFolder, may_change, read_json, write_json

FORMAT_VERSION = 1
LONGEST_VALUE, LONGEST_NAME = 32, 100

Content = dict[str, Any]
"""A config without its seed, as JSON holds it."""


def _new_id() -> str:
    return uuid4().hex[:8]


class StoredVariant(BaseModel):
    settings: list[str]
    config: Content


class Failure(BaseModel):
    reason: str
    diverged: bool
    id: str = Field(default_factory=_new_id)
    """Tells one attempt from the next."""


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    id: str = Field(default_factory=_new_id)
    variants: dict[str, StoredVariant] = {}
    """By the name that their runs' folders begin with."""
    failures: dict[str, Failure] = {}
    """By the run's name."""
    reported: str | None = None
    """A digest of what the report was made from."""


class Run(NamedTuple):
    variant: Variant
    variant_name: str
    seed: int
    folder: RunFolder

    @property
    def name(self) -> str:
        return self.folder.path.name

    @property
    def config(self) -> Config:
        return self.variant.config.model_copy(update={"seed": self.seed})

    @property
    def finished(self) -> bool:
        try:
            return bool(self.folder.record().get("finished")) and self.folder.trained(self.variant.config).is_dir()
        except UsageError:
            # It has no record yet, or a damaged one, which training will name.
            return False


def _safe(text: str) -> str:
    """In lower case, since a file system may not tell cases apart."""
    return re.sub(r"[^a-z0-9._+-]+", "-", text.lower()).strip("-._")


def variant_name(settings: Sequence[str], taken: Collection[str]) -> str:
    keys = [setting.partition("=")[0] for setting in settings]
    ends = [key.rpartition(".")[2] for key in keys]
    words = []
    for setting, key, end in zip(settings, keys, ends, strict=True):
        value = setting.partition("=")[2]
        if not re.search(r"[\s{\[]", value):
            # A path or a model's id goes by its last part.
            value = value.rstrip("/").rpartition("/")[2]
        sign = "minus" if re.match(r"-[\d.]", value) else ""
        words += [end if ends.count(end) == 1 else key, sign, _safe(value)[:LONGEST_VALUE]]
    name = _safe("-".join(filter(None, words))[:LONGEST_NAME]) or "base"
    names = (name if number == 1 else f"{name}-v{number}" for number in count(1))
    return next(free for free in names if free not in taken)


def _changes(old: Content, new: Content) -> list[str]:
    """Those that change what is learnt. A resume may lengthen one run, but a sweep's must stay alike."""
    return [
        f"{key} is {before!r} in the sweep but {after!r} now"
        for key, before, after in differences(old, new)
        if key in LIMITS or not may_change(key, before, after)
    ]


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record_file = path / "sweep.json"
        self.report_file = path / "report.html"
        self.episodes = path / "episodes"

    def record(self) -> Record:
        """A new one, if the folder is free to become a sweep's."""
        try:
            if self.path.is_file():
                raise UsageError(f"{self.path} is a file: --out names the sweep's folder")
            # Listed first, since another job writes the record before anything else.
            in_use = any(not path.name.startswith(".") for path in self.path.glob("*"))
            started = self.record_file.exists()
        except OSError as error:
            raise UsageError(f"cannot use {self.path}: {error.strerror}") from error
        if not started:
            if in_use:
                raise UsageError(f"{self.path} is not empty and holds no sweep: pick another --out")
            return Record()
        content = read_json(self.record_file)
        check_format(content, FORMAT_VERSION, self.record_file)
        try:
            return Record.model_validate(content)
        except ValueError as error:
            raise UsageError(f"{self.record_file} is damaged: {error}") from None

    @contextmanager
    def editing(self) -> Iterator[Record]:
        with durable.claimed(self.record_file, wait=True):
            record = self.record()
            yield record
            write_json(self.record_file, record.model_dump())

    def _as_configured_now(self, stored: StoredVariant, base: Base, wanted: Sequence[Content]) -> Content:
        """Refuses a change of the base config that would set later runs apart from the earlier ones."""
        if stored.config in wanted:
            return stored.config
        with naming(stored.settings):
            now = without_seed(base.load(stored.settings))
        # One of its settings may have moved from the base into --over.
        for config in (now, *wanted):
            if not _changes(stored.config, config):
                return config
        changes = "; ".join(_changes(stored.config, now))
        raise UsageError(f"cannot go on with {self.path}: {changes}. Undo that, or pick another --out")

    def enrol(self, grid: Grid, record: Record) -> list[Run]:
        """Adds the grid's new variants to `record`. Every variant comes once before any has its second seed."""
        wanted = [without_seed(variant.config) for variant in grid.variants]
        # A variant is known by its config, however its values were spelt and in whatever order.
        names: dict[int, str] = {}
        for name, stored in record.variants.items():
            if (now := self._as_configured_now(stored, grid.base, wanted)) in wanted:
                names.setdefault(wanted.index(now), name)
        for index, variant in enumerate(grid.variants):
            if index not in names:
                names[index] = variant_name(variant.settings, record.variants)
                record.variants[names[index]] = StoredVariant(settings=list(variant.settings), config=wanted[index])
        return [
            Run(variant, names[index], seed, RunFolder(self.path / f"{names[index]}-seed{seed}"))
            for seed in grid.seeds
            for index, variant in enumerate(grid.variants)
        ]
