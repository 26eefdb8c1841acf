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
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq

from pyre_sim.errors import RunError
from pyre_sim.world import Ending
from reward import Scorer
from rollout.dataset.job import METADATA_KEY, DatasetFolder, Job
from rollout.dataset.tables import Collecting, PartTable
from rollout.evaluation.episodes import Played
from rollout.output import durable
from rollout.policies.text import TextPolicy
from rollout.scoring import GroupScorer
from rollout.seeds import Stream, episode_seeds
from rollout.transcript import transcribe

Progress = Callable[[int], object]


class Player(NamedTuple):
    policy: TextPolicy
    scorer: GroupScorer | None
    """For the formats that score groups."""


def _summary(job: Job, part: int, played: Played, rubrics: int, rows: int) -> dict[str, Any]:
    """Kept in the part's own metadata, so that the card can be written from any collection of parts."""
    totals = {}
    for name in job.difficulties:
        some = played.at(name)
        totals[name] = {
            "endings": np.bincount(some.endings, minlength=len(Ending)).tolist(),
            "steps": int(some.steps.sum()),
            "reward": float(some.scores[:, :rubrics].sum()),
        } | ({} if np.isnan(some.grades).all() else {"score": float(some.grades.sum())})
    return {"format_version": job.format_version, "job": job.fingerprint, "part": part, "rows": rows, "totals": totals}


@contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """Each row makes a few short-lived tuples, and every so many the collector would walk all that is loaded."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@_sparing_the_collector()
def write_part(job: Job, player: Player, folder: DatasetFolder, part: int, on_ended: Progress) -> None:
    policy, world, numbers = player.policy, player.policy.writer.world, job.episodes_of(part)
    with folder.lock(f"part-{part}"):
        if folder.part_file(part).exists():
            on_ended(len(numbers))
            return
        policy.forget()
        scorer, difficulties = Scorer(world), [job.difficulties[number % len(job.difficulties)] for number in numbers]
        scoring = Collecting(policy, player.scorer, job.group_size) if player.scorer else None
        episodes = world.reset(episode_seeds(Stream.DATASET, job.seed, numbers), difficulties)
        transcript = transcribe(episodes, scoring or policy, scorer, on_ended)
        groups = [group for _, group in sorted(scoring.groups.items())] if scoring else []
        table = PartTable(job, world, transcript, groups).build(numbers, difficulties)
        summary = _summary(job, part, Played.of(transcript, difficulties), len(scorer.world_rubrics), len(table))
        schema = table.schema.with_metadata({METADATA_KEY: json.dumps(summary)})
        with (
            durable.replacing(folder.part_file(part)) as staged,
            pq.ParquetWriter(staged, schema, compression="zstd") as file,
        ):
            # An empty row group would make `datasets` read in batches of no rows, and fail.
            if len(table):
                file.write_table(table)


_worker_player: list[Player] = []


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _work(job: Job, make_player: Callable[[], Player], folder: DatasetFolder, part: int) -> int:
    if not _worker_player:
        _worker_player.append(make_player())
    write_part(job, _worker_player[0], folder, part, lambda count: None)
    return len(job.episodes_of(part))


def write_in_workers(
    job: Job,
    make_player: Callable[[], Player],
    folder: DatasetFolder,
    parts: Sequence[int],
    workers: int,
    on_ended: Progress,
) -> None:
    # Spawned, because neither torch nor Arrow's threads survive a fork.
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker) as pool:
        try:
            for done in as_completed(pool.submit(_work, job, make_player, folder, part) for part in parts):
                on_ended(done.result())
        except BaseException as error:
            # A part in flight can take minutes, and is simply played again next time.
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            if isinstance(error, BrokenProcessPool):
                raise RunError("a worker was killed, perhaps for want of memory: try fewer --workers") from error
            raise
