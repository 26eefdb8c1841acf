"""Each policy's episodes: those that were kept, and the rest played now.

An episode passes through a file, so kept and fresh ones give the same figures. It is replayed from there, if its world
can do that. A script's episodes skip the file unless they are to be kept: writing it takes longer than playing them.
"""

import json
import re
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from pyre_rl.report.entrants import Entrant, loaded
from pyre_sim.errors import RunError, UsageError
from pyre_sim.world import Ending, World
from reward import Scorer
from rollout.evaluation.episodes import BATCH_EPISODES, Played, play_each
from rollout.evaluation.resuming import with_journal
from rollout.evaluation.saved_episodes import Place, SavedEpisode, Source, read_episode, read_episodes, saving
from rollout.evaluation.tallies import Tally
from rollout.output import durable
from rollout.output.display import progress, say
from rollout.policies.base import Replay, ScriptedPolicy
from rollout.transcript import episode_records, transcribe


class Key(NamedTuple):
    difficulty: str
    seed: int


class Held(NamedTuple):
    """An episode without its text."""

    place: Place
    ending: Ending
    actions: list[int]
    unreadable: int
    tally: Tally
    unknown: tuple[str, ...]
    """The figures that an older file cannot give."""


def _counts(episode: SavedEpisode) -> tuple[int, Tally, tuple[str, ...]]:
    """The last three fields of `Held`."""
    answered = [step for step in episode.steps if step.readable is not None]
    tallies = [Tally.of_record(step.model_dump(include={"readable", "truncated", "usage"})) for step in answered]
    unknown: tuple[str, ...] = ()
    if episode.policy.get("prompt", {}).get("answers") == "free":
        if any(step.readable is None for step in episode.steps):
            unknown += ("unreadable_share", "malformed_share")
        if any(step.truncated is None for step in episode.steps):
            unknown += ("truncated_share", "malformed_share")
    return sum(not step.readable for step in answered), Tally(*map(sum, zip(*tallies, strict=True))), unknown


class Collection:
    """One policy's episodes, of those that are wanted."""

    def __init__(self, world: World, entrant: Entrant, wanted: Sequence[Key]) -> None:
        self.entrant = entrant
        self._world = world
        self._wanted = dict.fromkeys(wanted)
        self._parse = cache(world.parse_action)
        self.held: dict[Key, Held] = {}
        self.reused = 0
        self._unsaved: Played | None = None

    def missing(self) -> list[Key]:
        return [key for key in self._wanted if key not in self.held]

    def offer(self, place: Place, episode: SavedEpisode) -> None:
        key = Key(episode.difficulty, episode.seed)
        if key not in self._wanted or key in self.held or episode.source != self.entrant.source:
            return
        actions = [action for step in episode.steps if (action := self._parse(step.action)) is not None]
        if len(actions) < len(episode.steps):
            raise UsageError(f"{place} has an action that the world {self._world.name} cannot read")
        self.held[key] = Held(place, Ending[episode.ending.upper()], actions, *_counts(episode))

    def play_missing(self, arguments: Namespace, folder: Path, work: ExitStack) -> None:
        """Its journal lasts until `work` closes."""
        entrant, missing = self.entrant, self.missing()
        # Named for its content, so it cannot take the place of a file that holds other episodes.
        digest = sha256(json.dumps([entrant.source, missing]).encode()).hexdigest()[:12]
        target = folder / f"{re.sub('[^A-Za-z0-9_-]+', '_', entrant.label)[:60]}-{digest}.jsonl"
        names, seeds = map(np.array, zip(*missing, strict=True))
        with (
            durable.claimed(target),
            loaded(arguments, entrant.name, self._world) as policy,
            progress(entrant.label, len(missing), timed=False) as bar,
            saving(target, entrant.source) as save,
        ):
            if Source.of(self._world, arguments.scenario, entrant.name, policy) != entrant.source:
                raise RunError(f"{entrant.name} or the scenario has changed since the comparison began")
            player = with_journal(work, self._world, policy, entrant.name, missing)
            play_each(self._world, player, names, seeds, bar.update, save)
        for place, episode in read_episodes(target):
            self.offer(place, episode)

    def play_unsaved(self) -> None:
        """For a script in a world that replays. Nothing is held, since `hold` can play any episode again."""
        names, seeds = map(np.array, zip(*self._wanted, strict=True))
        with progress(self.entrant.label, len(seeds), timed=False) as bar:
            self._unsaved = play_each(self._world, self._script(), names, seeds, bar.update, lambda records: None)

    def hold(self, keys: Sequence[Key], work: ExitStack) -> None:
        """Makes sure that these episodes are held, until `work` closes."""
        if self._unsaved is None:
            return
        target, names = _scratch(work) / "examples.jsonl", [key.difficulty for key in keys]
        episodes = self._world.reset([key.seed for key in keys], names)
        transcript = transcribe(episodes, self._script(), Scorer(self._world), lambda count: None)
        with saving(target, self.entrant.source) as save:
            save(episode_records(transcript, self._world, names))
        for place, episode in read_episodes(target):
            self.offer(place, episode)

    def _script(self) -> ScriptedPolicy:
        return ScriptedPolicy(self._world, self.entrant.name.lower())

    def played(self) -> Played:
        """What is held, in the order wanted. Replaying also exposes episodes that were played under other rules."""
        if self._unsaved is not None:
            return self._unsaved
        keys = [key for key in self._wanted if key in self.held]
        batches = [keys[at : at + BATCH_EPISODES] for at in range(0, len(keys), BATCH_EPISODES)]
        return Played.joined(list(map(self._replay if self._world.replays else self._as_saved, batches)))

    def _as_saved(self, keys: Sequence[Key]) -> Played:
        return Played.of_records(self._world, [read_episode(self.held[key].place).model_dump() for key in keys])

    def _replay(self, keys: Sequence[Key]) -> Played:
        held, names = [self.held[key] for key in keys], [key.difficulty for key in keys]
        episodes = self._world.reset([key.seed for key in keys], names)
        replay = Replay(self._world, [episode.actions for episode in held])
        played = Played.of(transcribe(episodes, replay, Scorer(self._world), lambda count: None), names)
        for episode, ending, steps in zip(held, played.endings, played.steps, strict=True):
            if (ending, steps) != (episode.ending, len(episode.actions)):
                raise UsageError(
                    f"{episode.place} does not replay to its saved ending, so it was edited or played under other "
                    "rules: move the file away"
                )
        unreadable, tallies = [episode.unreadable for episode in held], [episode.tally for episode in held]
        return played._replace(unreadable=np.array(unreadable), tallies=np.array(tallies, np.int64))


def _scratch(work: ExitStack) -> Path:
    return Path(work.enter_context(TemporaryDirectory(prefix="pyre-rl-compare-")))


def _take_kept(folder: Path, collections: Sequence[Collection]) -> None:
    for path in sorted(folder.glob("*.jsonl")):
        before = sum(len(collection.held) for collection in collections)
        for place, episode in read_episodes(path):
            # An episode that its environment lost gets another chance.
            for collection in () if episode.failed else collections:
                collection.offer(place, episode)
        if sum(len(collection.held) for collection in collections) == before:
            say(f"{path} adds nothing: it holds other episodes, policies or settings, or repeats another file.")
    for collection in collections:
        collection.reused = len(collection.held)
        if collection.held and any(other.missing() for other in collections):
            # A stale file must stop the command before the long work, not after.
            collection.played()


def collect(
    arguments: Namespace, world: World, entrants: Sequence[Entrant], wanted: Sequence[Key], work: ExitStack
) -> list[Collection]:
    """Plays what `--keep` lacks. What is not to be kept lasts until `work` closes, and so does its journal."""
    collections = [Collection(world, entrant, wanted) for entrant in entrants]
    kept = [collection for collection in collections if arguments.keep and collection.entrant.recognisable]
    if arguments.keep:
        _take_kept(arguments.keep, kept)
    for collection in collections:
        note = "; it has no weights to be known by, so they are not kept" if arguments.keep else ""
        say(
            f"{collection.entrant.label}: {collection.reused} episodes kept, {len(collection.missing())} to play"
            f"{'' if collection in kept else note}."
        )
    for collection in filter(Collection.missing, collections):
        if collection in kept:
            with ExitStack() as until_saved:
                collection.play_missing(arguments, arguments.keep, until_saved)
        elif world.replays and collection.entrant.name.lower() in world.scripted_policies:
            collection.play_unsaved()
        else:
            collection.play_missing(arguments, _scratch(work), work)
    return collections
