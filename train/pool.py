"""The training episodes: which start next, how they have ended, and the live ones whose decisions are trained on."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from accelerate.utils import gather_object

from pyre_sim.errors import UsageError
from pyre_sim.world import Actions, Ending, Episodes, Facts, Rows, World, as_actions
from rollout.collect import Result
from rollout.seeds import Stream, episode_seeds
from train.adversary import Played
from train.curriculum import Curriculum

ROLLING_EPISODES = 30


class Progress:
    """Every rank hears of every ending, so all keep the same curriculum and figures."""

    def __init__(self, curriculum: Curriculum, seed: int, rank: int, ranks: int) -> None:
        self.curriculum = curriculum
        self._seed = seed
        self._rank = rank
        self._ranks = ranks
        self._started = self._finished = self._world_steps = 0
        self._recent: dict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=ROLLING_EPISODES))
        self._grades: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=ROLLING_EPISODES))

    def next_starts(self, count: int) -> tuple[list[int], list[str]]:
        """Seeds and difficulties, which name any placement that the adversary chose.

        Ranks take turns along the training stream, so no start is used twice.
        """
        turns = range(self._started, self._started + count)
        self._started += count
        seeds = episode_seeds(Stream.TRAINING, self._seed, (turn * self._ranks + self._rank for turn in turns)).tolist()
        difficulties, adversary = list(map(self.curriculum.draw, seeds)), self.curriculum.adversary
        return seeds, adversary.place(seeds, difficulties) if adversary else difficulties

    def count_steps(self, steps: int) -> None:
        """All ranks must call it together."""
        self._world_steps += sum(gather_object([steps]))

    def record(self, results: Sequence[Result], seeds: Sequence[int] = ()) -> None:
        """All ranks must call it together. Only an adversary needs the results' `seeds`."""
        if self.curriculum.adversary:
            played = [Played(seed, name, success) for seed, (name, success, _) in zip(seeds, results, strict=True)]
            self.curriculum.adversary.learn(gather_object(played))
        for name, success, grade in gather_object(list(results)):
            difficulty = self.curriculum.difficulty_of(name)
            self.curriculum.record(difficulty, success)
            self._recent[difficulty].append(success)
            self._finished += 1
            # In a mix, some members have no grader.
            if not np.isnan(grade):
                self._grades[difficulty].append(grade)

    def figures(self) -> dict[str, float]:
        rolling = {
            f"{kind}/{name}": float(np.mean(recent))
            for kind, results in (("success", self._recent), ("score", self._grades))
            for name, recent in results.items()
        }
        counts = {"stage": self.curriculum.stage, "episodes": self._finished, "world_steps": self._world_steps}
        return {**counts, **rolling, **(self.curriculum.adversary.figures() if self.curriculum.adversary else {})}

    def state(self) -> dict[str, Any]:
        return {
            "started": self._started,
            "finished": self._finished,
            "world_steps": self._world_steps,
            "recent": {name: list(recent) for name, recent in self._recent.items()},
            "grades": {name: list(grades) for name, grades in self._grades.items()},
            "curriculum": self.curriculum.state(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._started = state["started"]
        self._finished = state["finished"]
        self._world_steps = state.get("world_steps", 0)
        for name, recent in state["recent"].items():
            self._recent[name].extend(recent)
        for name, grades in state.get("grades", {}).items():
            self._grades[name].extend(grades)
        self.curriculum.restore(state["curriculum"])


class Pool(Progress):
    """One rank's live episodes."""

    def __init__(self, world: World, curriculum: Curriculum, size: int, seed: int, rank: int, ranks: int) -> None:
        super().__init__(curriculum, seed, rank, ranks)
        self._world = world
        self.episodes, self.difficulties = self._start(size)
        self._histories: list[list[int]] = [[] for _ in range(size)]

    def _start(self, count: int) -> tuple[Episodes, list[str]]:
        seeds, difficulties = self.next_starts(count)
        return self.curriculum.starts.reset(np.array(seeds, np.int64), difficulties), difficulties

    def advance(self, actions: Actions, fork_steps: int = 0) -> None:
        """Steps every episode and replaces those that end. All ranks must call it together."""
        self.step(actions, fork_steps)
        self.replace_ended()
        if limit := self.curriculum.restart_after:
            self._replace(np.flatnonzero([len(history) >= limit for history in self._histories]))

    def step(self, actions: Actions, fork_steps: int = 0) -> Facts:
        facts = self.episodes.step(np.arange(len(actions)), actions)
        self.count_steps(len(actions) + fork_steps)
        for history, action in zip(self._histories, actions.tolist(), strict=True):
            history.append(action)
        return facts

    def replace_ended(self) -> list[tuple[str, bool]]:
        """Returns the difficulty of each that this rank replaced, and whether it succeeded."""
        ended = np.flatnonzero(self.episodes.endings)
        won = (self.episodes.endings[ended] == Ending.SUCCESS).tolist()
        grades = self.episodes.grades(ended).tolist() if self._world.graded and len(ended) else [np.nan] * len(ended)
        results = list(map(Result, (self.difficulties[row] for row in ended), won, grades))
        self.record(results, self.episodes.seeds[ended].tolist())
        self._replace(ended)
        return [(self.curriculum.difficulty_of(result.difficulty), result.success) for result in results]

    def _replace(self, rows: Rows) -> None:
        if len(rows):
            fresh, difficulties = self._start(len(rows))
            self.episodes.put(rows, fresh)
            for row, difficulty in zip(rows, difficulties, strict=True):
                self.difficulties[row], self._histories[row] = difficulty, []

    def state(self) -> dict[str, Any]:
        """Episodes are stored as seed and actions, which outlive any change to the simulator's records."""
        text_of = cache(self._world.action_text)
        return super().state() | {
            "seeds": self.episodes.seeds.tolist(),
            "difficulties": list(self.difficulties),
            "actions": [list(map(text_of, history)) for history in self._histories],
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.difficulties = list(state["difficulties"])
        self.episodes = self.curriculum.starts.reset(state["seeds"], self.difficulties)
        for row, texts in enumerate(state["actions"]):
            actions = as_actions([action for text in texts if (action := self._world.parse_action(text)) is not None])
            if len(actions) < len(texts):
                raise UsageError(f"the checkpoint holds an action that the world {self._world.name} cannot read")
            for action in actions:
                self.episodes.step(np.array([row]), as_actions([action]))
            self._histories[row] = actions.tolist()
