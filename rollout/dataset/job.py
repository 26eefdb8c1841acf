"""What decides a dataset's rows, and the folder that holds them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from math import ceil
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from pydantic import Field

from pyre_sim.errors import UsageError
from pyre_sim.limits import MAX_DATASET_EPISODES
from pyre_sim.user_files import Settings, differences, read_versioned, validated
from rollout.forks import ForkSettings
from rollout.output import durable
from rollout.prompts.settings import PromptSettings
from rollout.scoring import Scaling

FORMAT_VERSION = 2
"""Version 2 adds `reward`, so only the scored formats have it."""
SCORED_FORMATS = ("preference", "groups")
METADATA_KEY = b"pyre_rl"
WANTED_PARTS, FEWEST_PER_PART, MOST_PER_PART = 32, 4, 512

Format = Literal["steps", "sft", "preference", "groups"]


class ScoredWith(Settings):
    weights: dict[str, float]
    """Of every reward, by name."""
    functions: dict[str, str]
    """A digest of the source of each of the user's own."""
    scaling: Scaling


class Job(Settings):
    """Everything that decides the rows, and nothing else: no path, key, shard or worker count, and no address but
    that of an `openenv:` world.
    """

    format: Format
    world: str
    scenario: str | None
    """The scenario file's text."""
    difficulties: list[str]
    episodes: int = Field(ge=1, le=MAX_DATASET_EPISODES)
    """For each difficulty."""
    episodes_a_part: int = Field(ge=1)
    seed: int
    policy: dict[str, Any]
    prompt: PromptSettings
    successful_only: bool
    group_size: int = Field(ge=2, le=1024)
    min_margin: float = Field(ge=0)
    fork: ForkSettings
    world_digest: str | None = None
    environment: dict[str, Any] | None = None
    """A text environment's settings. None for any other world."""
    reward: ScoredWith | None = None
    """Version 1 has none: it scored groups with the default weights, and no format penalty."""

    @property
    def format_version(self) -> int:
        return 2 if self.reward else 1

    def stored(self) -> dict[str, Any]:
        """As `job.json` has it. A job of version 1 keeps its fingerprint, so its parts still count."""
        optional = ("reward", "world_digest", "environment")
        content = self.model_dump(exclude={key for key in optional if getattr(self, key) is None})
        content |= {"prompt": self.prompt.stored(), "fork": self.fork.stored()}
        return {"format_version": self.format_version, **content}

    @property
    def fingerprint(self) -> str:
        return sha256(json.dumps(self.stored(), sort_keys=True).encode()).hexdigest()[:16]

    @property
    def parts(self) -> range:
        return range(ceil(self.episodes * len(self.difficulties) / self.episodes_a_part))

    def episodes_of(self, part: int) -> range:
        return range(self.episodes * len(self.difficulties))[part * self.episodes_a_part :][: self.episodes_a_part]


def part_size(episodes: int) -> int:
    """A part is one file, and one batch for a model, so its size bounds both memory and lost work."""
    return min(MOST_PER_PART, max(FEWEST_PER_PART, ceil(episodes / WANTED_PARTS)))


class DatasetFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.job_file = path / "job.json"
        self.card_file = path / "README.md"
        # Absolute, since Arrow reads a path such as `a:b/data` as an address, and expands a `~`.
        self.data = path.absolute() / "data"

    def part_file(self, part: int) -> Path:
        return self.data / f"part-{part:05d}.parquet"

    def lock(self, name: str) -> FileLock:
        """Shards may share a folder, and a job may be started twice."""
        return FileLock(self.path / ".locks" / name)

    def job(self) -> Job:
        if not self.job_file.is_file():
            raise UsageError(f"{self.path} holds no dataset from 'pyre-rl rollout'")
        return validated(Job, read_versioned(self.job_file, FORMAT_VERSION), str(self.job_file))

    def check_usable(self) -> None:
        strangers = [path for path in self.path.glob("*") if not path.name.startswith(".")]
        if self.path.is_file() or (strangers and not self.job_file.exists()):
            raise UsageError(f"{self.path} is not empty and holds no dataset of ours: pick another --out")

    def claim(self, job: Job) -> None:
        # Before the lock too, so that a folder of the user's gets no lock files.
        self.check_usable()
        with durable.writing(self.path), self.lock("folder"):
            if not self.job_file.exists():
                # A run that is starting in this folder holds the same lock.
                with durable.claimed(self.path, self.path / ".lock"):
                    self.check_usable()
                    durable.write_text(self.job_file, json.dumps(job.stored(), indent=1, ensure_ascii=False) + "\n")
            self.data.mkdir(exist_ok=True)
        changes = [
            f"{key} is {old!r:.80} there but {new!r:.80} now"
            for key, old, new in differences(self.job().model_dump(), job.model_dump())
            if key != "episodes_a_part"
        ]
        if changes:
            raise UsageError(f"{self.path} holds another job's data ({'; '.join(changes)}): pick another --out")

    def summaries(self, job: Job) -> dict[int, dict[str, Any]]:
        """What each finished part says of itself. Parts copied in from other machines count too."""
        found = {}
        for path in sorted(self.data.glob("*.parquet")):
            with _naming_damage(path):
                summary = json.loads(pq.read_schema(path).metadata[METADATA_KEY])
                belongs = summary["job"] == job.fingerprint and path == self.part_file(summary["part"])
            if not belongs:
                raise UsageError(f"{path} is another job's data: move it away, or pick another --out")
            found[summary["part"]] = summary
        return found

    def complete_job(self) -> Job:
        """Reads every part, so that damage is found before the dataset is trained on or uploaded."""
        job = self.job()
        summaries = self.summaries(job)
        if missing := len(job.parts) - len(summaries):
            raise UsageError(
                f"{self.path} lacks {missing} of its {len(job.parts)} parts: run its rollout again, or copy in the "
                "other shards' data/ files"
            )
        for part, summary in summaries.items():
            with _naming_damage(self.part_file(part)):
                if len(self._read_part(part)) != summary["rows"]:
                    raise ValueError("it has another number of rows than was written")
        return job

    def read(self, columns: list[str]) -> pa.Table:
        parts = [part for part, summary in self.summaries(self.job()).items() if summary["rows"]]
        return pa.concat_tables(self._read_part(part, columns) for part in parts).replace_schema_metadata()

    def _read_part(self, part: int, columns: list[str] | None = None) -> pa.Table:
        # Parts of earlier releases have no checksums, and are only decoded.
        with pq.ParquetFile(self.part_file(part), page_checksum_verification=True) as file:
            return file.read(columns)


@contextmanager
def _naming_damage(part: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise UsageError(f"{part} is not a whole part of a dataset: remove it, and run its rollout again") from error
