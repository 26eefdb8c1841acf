"""A saved episode, whatever stored it, and its replay."""

from collections.abc import Callable
from functools import lru_cache
from math import isclose
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pyre_rl.viewer.limits import MOST_STEPS
from pyre_rl.viewer.live import Episode, Json, read_action
from pyre_rl.viewer.rescoring import forks_differ, steps_to_rescore
from pyre_sim.errors import UsageError
from pyre_sim.outside.names import is_outside
from pyre_sim.registry import is_text_environment, load_world, member_names
from pyre_sim.user_code import file_of
from pyre_sim.world import World


class Recording(NamedTuple):
    world: str
    scenario: str | None
    policy: Json
    seed: int
    difficulty: str
    ending: str | None
    """None where it was not stored."""
    moves: list[Json]
    """Each has its `action` and `decision`, and its `reward` and `rubrics` if they were stored."""
    observations: list[str] | None = None
    """Of a text environment, which cannot be played again: the first, and the one after each step."""


class Entry(NamedTuple):
    """A line in a file's list of episodes."""

    world: str
    seed: int
    difficulty: str
    ending: str
    """Or `failed`, where a text environment raised an error."""
    steps: int
    reward: float
    load: Callable[[], Recording]


def not_replayable(world: str) -> str:
    return f"the viewer replays episodes, which the text environment {world!r:.80} cannot do: use 'pyre-rl compare'"


@lru_cache(maxsize=16)
def world_of(name: str, scenario: str | None) -> World:
    """The world that episodes were saved in, which is not always the one being served."""
    if any(map(file_of, member_names(name))):
        raise UsageError(f"saved episodes name their world, and cannot have a file run: {name!r:.80}")
    # By its name first, so that a file can have no module imported and no server called.
    if any(map(is_outside, member_names(name))) or is_text_environment(name):
        raise UsageError(not_replayable(name))
    if scenario is None:
        return load_world(name)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "scenario.yaml"
        path.write_text(scenario, encoding="utf-8")
        return load_world(name, path)


def replayed(recording: Recording) -> Json:
    """Frames are not stored, so they are played again. A note says where today's rules disagree with the file."""
    about = {key: getattr(recording, key) for key in ("world", "policy", "seed", "difficulty")}
    if recording.observations is not None:
        return about | _as_told(recording.moves, recording.observations, recording.ending)
    world = world_of(recording.world, recording.scenario)
    episode = Episode(world, recording.seed, world.difficulties[0] if recording.scenario else recording.difficulty)
    frames, moves, rescored, notes = [episode.frame()], [], [], []
    checked = steps_to_rescore(len(recording.moves))
    for number, stored in enumerate(recording.moves[:MOST_STEPS], 1):
        if episode.ending:
            break
        group = stored["decision"].get("group")
        changed = group and number in checked and forks_differ(world, episode.batch, group)
        move = episode.move(read_action(world, stored["action"]))
        if changed or ("reward" in stored and not isclose(move["reward"], stored["reward"], abs_tol=1e-6)):
            rescored.append(number)
        moves.append(move | stored)
        frames.append(episode.frame())
    if len(moves) == MOST_STEPS < len(recording.moves):
        notes.append(_cut_short(len(recording.moves)))
    elif (
        len(moves) < len(recording.moves) or not episode.ending or recording.ending not in (None, frames[-1]["ending"])
    ):
        notes.append("This does not replay to its saved ending: it was edited, or played under other rules.")
    if rescored:
        notes.append(f"Today's rubrics give other rewards, first at step {rescored[0]}. The log shows the saved ones.")
    return about | {"frames": frames, "moves": moves, "notes": notes}


def _cut_short(steps: int) -> str:
    return f"Only the first {MOST_STEPS} of its {steps} steps are shown."


def _as_told(moves: list[Json], observations: list[str], ending: str | None) -> Json:
    notes = [_cut_short(len(moves))] if len(moves) > MOST_STEPS else []
    shown = {"moves": moves[:MOST_STEPS], "observations": observations[: MOST_STEPS + 1]}
    return shown | {"ending": ending, "notes": notes}
