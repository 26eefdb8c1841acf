"""Playing with a journal in a world that cannot replay, where kept answers would not bring an episode back."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from inspect import getfile
from pathlib import Path
from uuid import uuid4

from pyre_sim.outside.world import OutsideWorld
from pyre_sim.world import World
from reward import Scorer
from rollout.loop import play
from rollout.output.journal import Journal
from rollout.policies.base import Policy
from rollout.transcript import Record, episode_record, step_record


def _version(world: World) -> str:
    """Of a user's environment: its file and its attributes. The world's digest misses helpers, lists and the like."""
    specimen = world.source.specimen if isinstance(world, OutsideWorld) else None
    if specimen is None:
        return ""
    kind, version = specimen if isinstance(specimen, type) else type(specimen), sha256()
    # A class from a notebook has no file.
    with suppress(TypeError, OSError):
        version.update(Path(getfile(kind)).read_bytes())
    try:
        version.update(b"" if specimen is kind else pickle.dumps(specimen.__getstate__()))
    # Whatever keeps it from being pickled, nothing shows that it is the same as before.
    except Exception:
        return uuid4().hex
    return version.hexdigest()


def play_keeping_episodes(
    world: World,
    policy: Policy,
    journal: Journal,
    difficulties: list[str],
    seeds: list[int],
    on_ended: Callable[[int], object],
) -> list[Record]:
    """Each goes into the journal as it ends, unless its environment failed. Those in it are not played again."""
    version = _version(world)
    keys = [journal.key(version, *both) for both in zip(difficulties, seeds, strict=True)]
    records = list(map(journal.earlier, keys))
    missing = [index for index, record in enumerate(records) if record is None]
    on_ended(len(records) - len(missing))
    if not missing:
        return records
    episodes = world.reset([seeds[index] for index in missing], [difficulties[index] for index in missing])
    scorer = Scorer(world)
    steps: list[list[Record]] = [[] for _ in missing]
    for rows, turn, scores in play(episodes, policy, scorer):
        for row, answer, row_scores in zip(rows.tolist(), turn.answers, scores.tolist(), strict=True):
            rubrics = dict(zip(scorer.world_rubrics, row_scores, strict=False))
            steps[row].append(step_record(world, answer.action, rubrics, answer, answer.probabilities))
            if episodes.endings[row]:
                index = missing[row]
                records[index] = episode_record(world, episodes, row, difficulties[index], steps[row])
                if not episodes.failed[row]:
                    journal.add(keys[index], records[index])
                on_ended(1)
    return records
