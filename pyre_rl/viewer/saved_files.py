"""The episodes of a file from `eval --save`."""

from functools import partial
from pathlib import Path

from pyre_rl.viewer.recording import Entry, Recording, world_of
from rollout.evaluation.saved_episodes import Place, SavedEpisode, read_episode, read_episodes

_MOVE_KEYS = {"action", "reward", "rubrics"}


def holds_episodes(path: Path) -> bool:
    """Tells saved episodes from a run's other JSON lines, without reading the file."""
    with path.open("rb") as file:
        start = file.readline(4096)
    return b'"format_version"' in start and not start.startswith(b'{"update"')


def file_entries(path: Path) -> list[Entry]:
    return [
        Entry(
            saved.world,
            saved.seed,
            saved.difficulty,
            _ending(saved),
            len(saved.steps),
            sum(step.reward for step in saved.steps),
            partial(_load, place),
        )
        for place, saved in read_episodes(path)
    ]


def _ending(saved: SavedEpisode) -> str:
    return "failed" if saved.failed else saved.ending


def _load(place: Place) -> Recording:
    saved = read_episode(place)
    # A step has no system message, since it is the same for every free answer.
    prompt, system = saved.policy.get("prompt"), {}
    observations = None if saved.environment is None else saved.observations
    if observations is None and isinstance(prompt, dict) and prompt.get("answers") == "free":
        system = {"system": str(prompt.get("system", world_of(saved.world, saved.scenario).goal))}
    moves = [
        step.model_dump(include=_MOVE_KEYS) | {"decision": system | step.model_dump(exclude=_MOVE_KEYS)}
        for step in saved.steps
    ]
    return Recording(
        saved.world, saved.scenario, saved.policy, saved.seed, saved.difficulty, _ending(saved), moves, observations
    )
