"""One episode under each policy, as pictures small enough to put in a page, or as its saved text."""

from collections.abc import Sequence
from itertools import compress, count, zip_longest
from operator import ne
from typing import Any

import numpy as np

from pyre_rl.report.collecting import Collection, Key
from pyre_sim.world import Tile, World, as_actions
from rollout.evaluation.saved_episodes import read_episode

Picture = list[list[Tile]]
Changes = tuple[list[int], list[int]]
"""The cells that differ from the frame before, and their new tiles."""


def _changes(before: Picture, after: Picture, palette: dict[Tile, int]) -> Changes:
    cells, tiles = [], []
    for y, (old, new) in enumerate(zip_longest(before, after, fillvalue=())):
        if old != new:
            for x in compress(count(), map(ne, old, new)) if old else range(len(new)):
                cells.append(y * len(new) + x)
                tiles.append(palette.setdefault(new[x], len(palette)))
    return cells, tiles


def _trail(changes: Sequence[Changes], looks: set[int]) -> list[int]:
    """Where one of the tiles `looks` is in each frame. Empty unless every frame has exactly one."""
    trail: list[int] = []
    places: set[int] = set()
    for cells, tiles in changes:
        places = places.difference(cells) | {cell for cell, new in zip(cells, tiles, strict=True) if new in looks}
        if len(places) != 1:
            return []
        trail += places
    return trail


def _path(changes: Sequence[Changes], width: int, palette: Sequence[Tile]) -> list[list[int]]:
    """A world does not say which tile is the agent: it is the one that is always alone, and moves a cell at a time.

    Its glyph may turn with its heading, so the tiles that share their colours are tried together too.
    """
    first = set(changes[0][1])
    alike = [{at for at, tile in enumerate(palette) if tile[1:] == palette[start][1:]} for start in first]
    candidates = {frozenset(looks) for looks in (*alike, *({start} for start in first))}
    trails = {tuple(trail) for looks in candidates if (trail := _trail(changes, set(looks)))}
    paths = [np.column_stack(np.divmod(trail, width)[::-1]) for trail in trails]
    walks = [path for path in paths if np.abs(np.diff(path, axis=0)).max() == 1]
    return walks[0].tolist() if len(walks) == 1 else []


def _film(world: World, collection: Collection, key: Key, palette: dict[Tile, int]) -> dict[str, Any]:
    held, episodes = collection.held[key], world.reset([key.seed], key.difficulty)
    picture = episodes.picture(0)
    changes = [_changes([], picture, palette)]
    for action in as_actions(held.actions)[:, None]:
        episodes.step(np.array([0]), action)
        before, picture = picture, episodes.picture(0)
        changes.append(_changes(before, picture, palette))
    width = len(picture[0])
    return {
        "width": width,
        "height": len(picture),
        "changes": changes,
        "path": _path(changes, width, list(palette)),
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
