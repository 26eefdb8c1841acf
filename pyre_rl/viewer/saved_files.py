"""The episodes of a file from `eval --save`."""

from functools import partial
from pathlib import Path

from pyre_rl.viewer.recording import Entry, Recording, not_replayable, world_of
from pyre_sim.errors import UsageError
from rollout.evaluation.saved_episodes import Place, read_episode, read_episodes

_MOVE_KEYS = {"action", "reward", "rubrics"}


def holds_episodes(path: Path) -> bool:
    """Tells saved episodes from a run's other JSON lines, without reading the file."""
    with path.open("rb") as file:
        start = file.readline(4096)
    return b'"format_version"' in start and not start.startswith(b'{"update"')


def file_entries(path: Path) -> list[Entry]:
    _, first = next(read_episodes(path), (None, None))
    if first and first.environment is not None:
        raise UsageError(not_replayable(first.world))
    return [
        Entry(
            saved.seed,
            saved.difficulty,
            saved.ending,
            len(saved.steps),
            sum(step.reward for step in saved.steps),
            partial(_load, place),
        )
        for place, saved in read_episodes(path)
    ]


def _load(place: Place) -> Recording:
    saved = read_episode(place)
    # A step has no system message, since it is the same for every free answer.
    prompt, system = saved.policy.get("prompt"), {}
    if isinstance(prompt, dict) and prompt.get("answers") == "free":
        system = {"system": str(prompt.get("system", world_of(saved.world, saved.scenario).goal))}
    moves = [
        step.model_dump(include=_MOVE_KEYS) | {"decision": system | step.model_dump(exclude=_MOVE_KEYS)}
        for step in saved.steps
    ]
    return Recording(saved.world, saved.scenario, saved.policy, saved.seed, saved.difficulty, saved.ending, moves)
