"""Files of played episodes, a JSON line each: what `eval --save` and `compare --keep` write."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pyre_sim.errors import UsageError
from pyre_sim.outside.settings import deciding
from pyre_sim.user_files import check_format, read_text
from pyre_sim.world import SEED_LIMIT, World
from rollout.output import durable
from rollout.policies.base import Policy
from rollout.policies.loading import identify
from rollout.transcript import Record

FORMAT_VERSION = 1


class Source(NamedTuple):
    """With a seed and a difficulty, all that decides an episode."""

    world: str
    scenario: str | None
    """The scenario file's text."""
    policy: dict[str, Any]
    """Its identity, and what it says of itself."""
    environment: dict[str, Any] | None = None
    """Of a world that cannot be replayed: its settings and the digest of its code."""

    @staticmethod
    def of(world: World, scenario: Path | None, name: str, policy: Policy) -> "Source":
        # Through JSON, so that it equals what is read back.
        described = json.loads(json.dumps(identify(name, world) | policy.describe()))
        environment = None if world.replays else {"settings": deciding(world.environment), "digest": world.digest}
        return Source(world.name, read_text(scenario) if scenario else None, described, environment)


class SavedUsage(BaseModel):
    model_config = ConfigDict(strict=True)

    prompt_tokens: int = Field(ge=0, lt=2**32)
    completion_tokens: int = Field(ge=0, lt=2**32)


class SavedStep(BaseModel):
    model_config = ConfigDict(strict=True)

    action: str
    reward: float
    rubrics: dict[str, float]
    prompt: str | None = None
    completion: str | None = None
    logprob: float | None = None
    readable: bool | None = None
    """Absent from a policy that reads no prompts, and from the first release's files."""
    truncated: bool | None = None
    usage: SavedUsage | None = None
    """Both are absent from older files too."""
    probabilities: dict[str, float] | None = None
    """Of every legal action, by its call form. Absent from a policy that has none, and from older files."""


class SavedEpisode(BaseModel):
    model_config = ConfigDict(strict=True)

    world: str
    scenario: str | None
    policy: dict[str, Any]
    seed: int = Field(ge=0, lt=SEED_LIMIT)
    difficulty: str
    ending: Literal["success", "death", "timeout"]
    steps: list[SavedStep] = Field(min_length=1)
    environment: dict[str, Any] | None = None
    failed: bool = False
    observations: list[str] = Field(default_factory=list)
    """These three are stored only for a world that cannot be replayed."""

    @property
    def source(self) -> Source:
        return Source(self.world, self.scenario, self.policy, self.environment)


class Place(NamedTuple):
    """Where an episode is stored. Prompts make files too large to hold, so a reader keeps this instead."""

    path: Path
    line: int
    offset: int

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}"


@contextmanager
def saving(target: Path, source: Source) -> Iterator[Callable[[Iterable[Record]], None]]:
    """Yields an `on_batch` for `play_out`. The file appears whole when the block ends, or not at all."""
    header = {"format_version": FORMAT_VERSION, **source._asdict()}
    if source.environment is None:
        del header["environment"]
    with TemporaryFile("w+", encoding="utf-8") as file:

        def add(records: Iterable[Record]) -> None:
            with durable.writing(target):
                file.writelines(json.dumps(header | record) + "\n" for record in records)

        yield add
        file.seek(0)
        with durable.replacing(target) as staged, staged.open("w", encoding="utf-8") as kept:
            copyfileobj(file, kept)


def _parse(line: bytes, place: Place) -> SavedEpisode:
    try:
        content = json.loads(line)
    except (ValueError, RecursionError):
        raise UsageError(f"{place} is not JSON: the file is cut short, or not from 'pyre-rl eval --save'") from None
    if not isinstance(content, dict) or "format_version" not in content:
        raise UsageError(f"{place} is not an episode from 'pyre-rl eval --save': it has no format version")
    check_format(content, FORMAT_VERSION, place)
    try:
        return SavedEpisode.model_validate(content)
    except ValidationError as error:
        # Only the first, since one fault may be repeated in every step.
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise UsageError(f"{place} is not a saved episode: {key}: {problem['msg'].lower()}") from None


def read_episodes(path: Path) -> Iterator[tuple[Place, SavedEpisode]]:
    """Each episode of a file in turn. A bad line is a `UsageError` that names it."""
    offset = 0
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                place, offset = Place(path, number, offset), offset + len(line)
                if line.strip():
                    yield place, _parse(line, place)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


def read_episode(place: Place) -> SavedEpisode:
    try:
        with place.path.open("rb") as file:
            file.seek(place.offset)
            return _parse(file.readline(), place)
    except OSError as error:
        raise UsageError(f"cannot read {place.path}: {error.strerror}") from error
