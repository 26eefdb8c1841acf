"""Episodes as the page sees them. The page holds the seed and actions, so the server holds nothing.

A *frame* is a state. A *move* leads from one frame to the next, and has a *decision* if a policy left a record of it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from pyre_rl.viewer.limits import MOST_STEPS
from pyre_rl.viewer.scenes import TILES, scene_of, tiles
from pyre_sim.errors import UsageError
from pyre_sim.world import SEED_LIMIT, Ending, World, as_actions
from reward import Scorer
from rollout.policies.base import Policy, Turn
from rollout.policies.text import TextPolicy
from rollout.prompts.tokens import PromptEncoder

Json = dict[str, Any]
ROW = np.zeros(1, np.int64)


class History(BaseModel):
    """All that decides a live episode."""

    model_config = ConfigDict(strict=True, extra="forbid")

    difficulty: str = Field(max_length=255)
    seed: int = Field(ge=0, lt=SEED_LIMIT)
    actions: list[str] = Field(default=[], max_length=MOST_STEPS)


def read_action(world: World, text: str) -> int:
    if (action := world.parse_action(text)) is None:
        raise UsageError(f"{text[:80]!r} is not an action. {world.call_guide}")
    return action


class Episode:
    """One episode, stepped by hand."""

    def __init__(self, world: World, seed: int, difficulty: str) -> None:
        self._world = world
        self._scorer = Scorer(world)
        self.batch = world.reset([seed], difficulty)

    @property
    def ending(self) -> Ending:
        return Ending(self.batch.endings[0])

    def catch_up(self, actions: Sequence[str], observer: Policy | None = None) -> None:
        for text in actions:
            action = as_actions([read_action(self._world, text)])
            if observer:
                observer.observe(self.batch, ROW)
                observer.follow(self.batch, ROW, action)
            self.batch.step(ROW, action)

    def move(self, action: int) -> Json:
        [scores] = self._scorer(self.batch.step(ROW, as_actions([action]))).tolist()
        rubrics = dict(zip(self._scorer.world_rubrics, scores, strict=False))
        return {"action": self._world.action_text(action), "reward": sum(rubrics.values()), "rubrics": rubrics}

    def frame(self) -> Json:
        choices = () if self.ending else self.batch.views(ROW, "brief", "none")[0].choices
        observation = self.batch.observation(0)
        frame = {
            "ending": self.ending.name.lower(),
            "legal": [self._world.action_text(choice.action) for choice in choices],
            "observation": observation,
        }
        if scene_of(self._world) != TILES:
            return frame
        return frame | {
            # Its other fields may hold action codes, which a browser would round.
            "observation": {"narrative": observation["narrative"]},
            "step": int(self.batch.steps[0]),
            "labels": [choice.label for choice in choices],
            "grade": float(self.batch.grades(ROW)[0]) if self._world.graded else None,
            "picture": tiles(self.batch.picture(0)),
        }


def played(world: World, history: History) -> Json:
    """The frame that the actions lead to, and the last move."""
    episode = Episode(world, history.seed, history.difficulty)
    episode.catch_up(history.actions[:-1])
    move = episode.move(read_action(world, history.actions[-1])) if history.actions else None
    return {"move": move, "frame": episode.frame()}


def decided(world: World, policy: Policy, history: History) -> Json:
    """The policy's next move, and the frame that it leads to."""
    episode = Episode(world, history.seed, history.difficulty)
    episode.catch_up(history.actions, policy)
    if episode.ending:
        raise UsageError("the episode has ended, so there is nothing to decide")
    turn = policy.act(episode.batch, ROW)
    move = episode.move(int(turn.actions[0])) | {"decision": _decision(world, policy, turn)}
    return {"move": move, "frame": episode.frame()}


def _decision(world: World, policy: Policy, turn: Turn) -> Json:
    decision: Json = {}
    if turn.probabilities:
        decision["probabilities"] = {world.action_text(action): p for action, p in turn.probabilities[0].items()}
    if isinstance(policy, TextPolicy):
        [answer] = turn.answers
        decision |= {"completion": answer.text, "readable": answer.readable, "logprob": answer.logprob}
        if isinstance(policy.writer, PromptEncoder):
            decision["prompt"] = policy.writer.model_text(answer.prompt)
        else:
            decision |= {"system": answer.prompt.system, "prompt": answer.prompt.text}
    return decision
