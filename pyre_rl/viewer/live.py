"""Episodes as the page sees them. The page holds the seed and actions, so the server holds nothing.

A *frame* is a state. A *move* leads from one frame to the next, and has a *decision* if a policy left a record of it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from pyre_rl.viewer.limits import MOST_STEPS
from pyre_rl.viewer.scenes import TILES, guide_of, scene_of, tiles
from pyre_sim.errors import UsageError
from pyre_sim.mix import MixedEpisodes
from pyre_sim.world import SEED_LIMIT, Ending, Episodes, World, as_actions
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
        # In a mix, the episode's own world explains it.
        self._member = self.batch.member(0) if isinstance(self.batch, MixedEpisodes) else None
        self._guide = guide_of(self._member.alone if self._member else world)

    @property
    def ending(self) -> Ending:
        return Ending(self.batch.endings[0])

    @property
    def _own_batch(self) -> Episodes:
        return self.batch.part(0) if isinstance(self.batch, MixedEpisodes) else self.batch

    def _own_action(self, action: int) -> int:
        return self._member.own(action) if self._member else action

    def catch_up(self, actions: Sequence[str], observer: Policy | None = None) -> None:
        for text in actions:
            action = as_actions([read_action(self._world, text)])
            if observer:
                observer.observe(self.batch, ROW)
                observer.follow(self.batch, ROW, action)
            self.batch.step(ROW, action)

    def words(self, call: str) -> str:
        return self._words(read_action(self._world, call))

    def _words(self, action: int) -> str:
        return self._guide.words(self._own_action(action), self._own_batch)

    def move(self, action: int) -> Json:
        before = self._own_batch.fork(ROW) if self._world.can_fork else None
        words = self._words(action)
        [scores] = self._scorer(self.batch.step(ROW, as_actions([action]))).tolist()
        rubrics = dict(zip(self._scorer.world_rubrics, scores, strict=False))
        feedback = self._guide.feedback(before, self._own_action(action), self._own_batch) if before else None
        move = {"action": self._world.action_text(action), "reward": sum(rubrics.values()), "rubrics": rubrics}
        return move | {"words": words, "feedback": feedback}

    def controls(self) -> list[Json]:
        def call(action: int) -> str:
            return self._world.action_text(self._member.in_mix(action) if self._member else action)

        return [
            control._asdict()
            | {"action": None if control.action is None else call(control.action), "possible": bool(control.possible)}
            for control in self._guide.actions(self._own_batch)
        ]

    def frame(self) -> Json:
        guide, batch = self._guide, self._own_batch
        choices = () if self.ending else self.batch.views(ROW, "brief", "none")[0].choices
        legal = [self._world.action_text(choice.action) for choice in choices]
        observation = batch.observation(0)
        frame = {
            "ending": self.ending.name.lower(),
            "step": int(batch.steps[0]),
            "legal": legal,
            "labels": [choice.label for choice in choices],
            "words": {call: self._words(choice.action) for call, choice in zip(legal, choices, strict=True)},
            "grade": float(batch.grades(ROW)[0]) if guide.world.graded else None,
            "goal": guide.goal(batch),
            "verdict": guide.verdict(batch)._asdict() if self.ending else None,
            "drawn_by": scene_of(guide.world),
            "scene": guide.scene(batch),
        }
        if frame["drawn_by"] == TILES:
            frame["picture"] = tiles(batch.picture(0))
        if guide.paints_observation:
            return frame | {"observation": observation}
        # Its other fields may hold action codes, which a browser would round.
        return frame | {"observation": {"narrative": observation["narrative"]}}


def played(world: World, history: History) -> Json:
    """The frame that the actions lead to, with its controls, and the last move."""
    episode = Episode(world, history.seed, history.difficulty)
    episode.catch_up(history.actions[:-1])
    move = episode.move(read_action(world, history.actions[-1])) if history.actions else None
    return {"move": move, "frame": episode.frame() | {"controls": episode.controls()}}


def restored(world: World, history: History) -> Json:
    """Every frame and move, for a page that has only the address."""
    episode = Episode(world, history.seed, history.difficulty)
    frames, moves = [episode.frame()], []
    for text in history.actions:
        moves.append(episode.move(read_action(world, text)))
        frames.append(episode.frame())
    frames[-1]["controls"] = episode.controls()
    return {"frames": frames, "moves": moves}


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
