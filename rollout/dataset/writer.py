"""Playing a job's parts and writing each as a file. A part depends on the job and its number alone."""

import gc
import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pyre_sim.errors import RunError
from pyre_sim.world import Ending, Episodes
from reward import Scorer
from rollout.collect import Group
from rollout.dataset.job import METADATA_KEY, SCORED_FORMATS, DatasetFolder, Job
from rollout.dataset.tables import BatchTable, Collecting
from rollout.dataset.texts import Narrating, Texts
from rollout.evaluation.episodes import Played
from rollout.evaluation.tallies import token_use
from rollout.output import durable
from rollout.policies.base import ScriptedPolicy
from rollout.policies.text import NarratedPolicy, TextPolicy
from rollout.scoring import GroupScorer
from rollout.seeds import Stream, episode_seeds
from rollout.transcript import Transcript, transcribe

Progress = Callable[[int], object]

EPISODES_PER_BATCH = 2048
"""A step has a fixed cost, and most of a batch's steps are spent on its few longest episodes."""
BATCHES_PER_WORKER = 4
"""At least, so that the workers finish at about the same time."""


class Player(NamedTuple):
    policy: TextPolicy
    scorer: GroupScorer | None
    """For the formats that score groups."""


def _summary(job: Job, part: int, played: Played, rubrics: int, rows: int) -> dict[str, Any]:
    """Kept in the part's own metadata, so that the card can be written from any collection of parts."""
    totals = {}
    for name in job.difficulties:
        some = played.at(name).intact()
        totals[name] = {
            "endings": np.bincount(some.endings, minlength=len(Ending)).tolist(),
            "steps": int(some.steps.sum()),
            "reward": float(some.scores[:, :rubrics].sum()),
        } | ({} if np.isnan(some.grades).all() else {"score": float(some.grades.sum())})
        if failed := int(played.at(name).failed.sum()):
            totals[name]["failed"] = failed
    summary = {"format_version": job.format_version, "job": job.fingerprint, "part": part, "rows": rows}
    # The tallies lack a group's other answers, and its forks.
    return summary | {"totals": totals} | ({} if job.format in SCORED_FORMATS else token_use(played.tallies))


@contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """Each row makes a few short-lived tuples, and every so many the collector would walk all that is loaded."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def batches(job: Job, player: Player, parts: Sequence[int], workers: int = 1) -> list[Sequence[int]]:
    """The parts to play together. A model's arithmetic, and some scalings of groups, depend on the batch."""
    policy, size = player.policy, 1
    if isinstance(policy, NarratedPolicy) and isinstance(policy.actor, ScriptedPolicy) and not player.scorer:
        size = max(1, EPISODES_PER_BATCH // job.episodes_a_part)
    if workers > 1:
        size = min(size, ceil(len(parts) / (workers * BATCHES_PER_WORKER)))
    return [parts[first : first + size] for first in range(0, len(parts), size)]


def _write_file(path: Path, table: pa.Table, summary: dict[str, Any]) -> None:
    schema = table.schema.with_metadata({METADATA_KEY: json.dumps(summary)})
    options = {"compression": "zstd", "write_page_checksum": True}
    with durable.replacing(path) as staged, pq.ParquetWriter(staged, schema, **options) as file:
        # An empty row group would make `datasets` read in batches of no rows, and fail.
        if len(table):
            file.write_table(table)


def _play(job: Job, player: Player, episodes: Episodes, on_ended: Progress) -> tuple[Transcript, Texts, list[Group]]:
    policy, scorer = player.policy, Scorer(player.policy.writer.world)
    policy.forget()
    if isinstance(policy, NarratedPolicy) and job.prompt.template is None and not (player.scorer or job.prompt.history):
        narrating = Narrating(policy)
        return transcribe(episodes, narrating, scorer, on_ended), narrating.texts(), []
    scoring = Collecting(policy, player.scorer, job.group_size) if player.scorer else None
    transcript = transcribe(episodes, scoring or policy, scorer, on_ended)
    groups = [group for _, group in sorted(scoring.groups.items())] if scoring else []
    return transcript, Texts.of(transcript.answers), groups


@_sparing_the_collector()
def _play_and_write(job: Job, player: Player, folder: DatasetFolder, parts: list[int], on_ended: Progress) -> None:
    world, numbers = player.policy.writer.world, [number for part in parts for number in job.episodes_of(part)]
    difficulties = [job.difficulties[number % len(job.difficulties)] for number in numbers]
    episodes = world.reset(episode_seeds(Stream.DATASET, job.seed, numbers), difficulties)
    transcript, texts, groups = _play(job, player, episodes, on_ended)
    table, positions = BatchTable(job, world, transcript, texts, groups).build(np.array(numbers), difficulties)
    if episodes.failed.any():
        intact = ~episodes.failed[positions]
        table, positions = table.filter(intact), positions[intact]
    played, rubrics = Played.of(transcript, difficulties), len(Scorer(world).world_rubrics)
    first = 0
    for part in parts:
        end = first + len(job.episodes_of(part))
        rows = table[slice(*np.searchsorted(positions, [first, end]))]
        own = Played._make(column[first:end] for column in played)
        _write_file(folder.part_file(part), rows, _summary(job, part, own, rubrics, len(rows)))
        first = end


def write_batch(job: Job, player: Player, folder: DatasetFolder, parts: Sequence[int], on_ended: Progress) -> None:
    """Plays those of `parts` that nobody has written."""
    with ExitStack() as locks:
        missing = []
        # In one order, so that two jobs never wait for each other.
        for part in sorted(parts):
            locks.enter_context(folder.lock(f"part-{part}"))
            if folder.part_file(part).exists():
                on_ended(len(job.episodes_of(part)))
            else:
                missing.append(part)
        if missing:
            _play_and_write(job, player, folder, missing, on_ended)


_worker_player: list[Player] = []


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _work(job: Job, make_player: Callable[[], Player], folder: DatasetFolder, parts: Sequence[int]) -> int:
    if not _worker_player:
        _worker_player.append(make_player())
    write_batch(job, _worker_player[0], folder, parts, lambda count: None)
    return sum(len(job.episodes_of(part)) for part in parts)


def write_in_workers(
    job: Job,
    make_player: Callable[[], Player],
    folder: DatasetFolder,
    batched: Sequence[Sequence[int]],
    workers: int,
    on_ended: Progress,
) -> None:
    # Spawned, because neither torch nor Arrow's threads survive a fork.
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker) as pool:
        try:
            for done in as_completed(pool.submit(_work, job, make_player, folder, parts) for parts in batched):
                on_ended(done.result())
        except BaseException as error:
            # A part in flight can take minutes, and is simply played again next time.
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            if isinstance(error, BrokenProcessPool):
                raise RunError("a worker was killed, perhaps for want of memory: try fewer --workers") from error
            raise
