"""One episode under each policy, as pictures small enough to put in a page, or as its saved text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_rl.report.collecting import Collection, Key
from pyre_sim.world import Tile, World
from reward import Scorer
from rollout.evaluation.saved_episodes import read_episode
from rollout.loop import play
from rollout.policies.base import Replay


def _path(frames: NDArray[np.int64], width: int) -> list[list[int]]:
    """A world does not say which tile is the agent: it is the one that is always alone, and moves a cell at a time."""
    paths = []
    for tile in np.unique(frames[0]):
        if ((frames == tile).sum(axis=1) == 1).all():
            path = np.column_stack(np.divmod((frames == tile).argmax(axis=1), width)[::-1])
            if np.abs(np.diff(path, axis=0)).max() == 1:
                paths.append(path.tolist())
    return paths[0] if len(paths) == 1 else []


def _film(world: World, collection: Collection, key: Key, palette: dict[Tile, int]) -> dict[str, Any]:
    held, episodes = collection.held[key], world.reset([key.seed], key.difficulty)
    pictures = [episodes.picture(0)]
    pictures += [episodes.picture(0) for _ in play(episodes, Replay(world, [held.actions]), Scorer(world))]
    frames = np.array([[palette.setdefault(tile, len(palette)) for row in rows for tile in row] for rows in pictures])
    changed = np.diff(frames, axis=0, prepend=-1) != 0
    width = len(pictures[0][0])
    return {
        "width": width,
        "height": len(pictures[0]),
        # For each frame, the cells that differ from the one before, and their new tiles.
        "changes": [[np.flatnonzero(new).tolist(), at[new].tolist()] for at, new in zip(frames, changed, strict=True)],
        "path": _path(frames, width),
        "ending": held.ending.name.lower(),
        "steps": [[step.action, step.prompt, step.completion] for step in read_episode(held.place).steps],
    }


def _conversation(collection: Collection, key: Key) -> dict[str, Any]:
    episode = read_episode(collection.held[key].place)
    opening, *replies = episode.observations or [""]
    return {
        "ending": "failed" if episode.failed else episode.ending,
        "opening": opening,
        "turns": [[step.action, step.reward, reply] for step, reply in zip(episode.steps, replies, strict=False)],
    }


def film_examples(world: World, collections: Sequence[Collection], seeds: dict[str, int]) -> dict[str, Any]:
    """`films` has a list for each difficulty, of a film for each policy, whose tiles are places in `palette`."""
    if not world.replays:
        return {"conversations": [[_conversation(each, Key(*key)) for each in collections] for key in seeds.items()]}
    palette: dict[Tile, int] = {}
    films = [[_film(world, collection, Key(*key), palette) for collection in collections] for key in seeds.items()]
    return {"films": films, "palette": list(palette)}
