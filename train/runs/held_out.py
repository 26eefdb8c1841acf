"""Evaluation inside a run, with the episodes shared out among the ranks."""

from collections.abc import Callable
from typing import Any

from accelerate.utils import gather_object

from reward import Scorer
from rollout.evaluation.episodes import Played, play_out, summarise
from rollout.loop import play
from rollout.output.animation import Frame, frame
from rollout.output.display import progress
from rollout.policies.base import Policy
from rollout.seeds import Stream, episode_seeds
from train.config.task import Task
from train.runs.ranks import raise_on_all_ranks

FILMED_STEPS = 40
"""The other ranks wait while the main one films."""
COMMON_SEED = 0
"""Every run is judged on the same episodes, whatever its own seed."""


class HeldOut:
    def __init__(self, task: Task, rank: int, ranks: int, check_stop: Callable[[], None]) -> None:
        self._world = task.world
        self._difficulties = task.evaluated_difficulties
        self._rank = rank
        self._ranks = ranks
        self._check_stop = check_stop

    def results(self, title: str, policy: Policy, stream: Stream, episodes: int) -> list[dict[str, Any]]:
        """The figures of `pyre-rl eval`, for each difficulty. All ranks must call it together."""
        seeds = episode_seeds(stream, COMMON_SEED, range(self._rank, episodes, self._ranks))
        with progress(title, len(seeds) * len(self._difficulties), shown=self._rank == 0, timed=False) as bar:

            def on_ended(count: int) -> None:
                self._check_stop()
                bar.update(count)

            with raise_on_all_ranks():
                mine = [play_out(self._world, policy, self._difficulties, seeds, on_ended)] if len(seeds) else []
        played = Played.joined(gather_object(mine))
        return [summarise(self._world, policy, played, difficulty) for difficulty in self._difficulties]

    def film(self, policy: Policy) -> list[Frame]:
        """The same validation episode each time, at the last difficulty, so that progress can be seen."""
        if not self._world.has_pictures:
            return []
        episodes = self._world.reset(episode_seeds(Stream.VALIDATION, COMMON_SEED, [0]), self._difficulties[-1])
        frames = [frame(episodes, 0, "Step 0")]
        for step in play(episodes, policy, Scorer(self._world), FILMED_STEPS):
            self._check_stop()
            frames.append(frame(episodes, 0, f"Step {len(frames)}: {self._world.action_text(step.turn.actions[0])}"))
        return frames
