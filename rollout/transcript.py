"""Whole episodes, a row for each step: what evaluation sums up and datasets store."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.world import Actions, Ending, Episodes, Rows, World
from reward import Scorer
from rollout.loop import play
from rollout.policies.base import Policy
from rollout.prompts.text import Answer, Probabilities

Record = dict[str, Any]
"""An episode or a step as plain data."""


class Transcript(NamedTuple):
    """The steps of finished `episodes`, in the order of episode and then step."""

    episodes: Episodes
    rows: Rows
    steps: NDArray[np.int64]
    actions: Actions
    scores: NDArray[np.float64]
    answers: list[Answer]
    """Empty for a policy that reads no prompts."""
    probabilities: Sequence[Probabilities] = ()
    """Empty for a policy that does not weigh every action."""

    def by_episode(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        return np.split(values, np.cumsum(self.episodes.steps)[:-1])


def transcribe(episodes: Episodes, policy: Policy, scorer: Scorer, on_ended: Callable[[int], object]) -> Transcript:
    played = []
    for step in play(episodes, policy, scorer):
        played.append(step)
        on_ended(int(np.count_nonzero(episodes.endings[step.rows])))
    rows = np.concatenate([step.rows for step in played])
    order = np.argsort(rows, kind="stable")
    answers = [answer for step in played for answer in step.turn.answers]
    weighed = [chances for step in played for chances in step.turn.probabilities]
    # An episode may have waited for its turn, so its steps are counted from its own first.
    steps = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return Transcript(
        episodes,
        rows[order],
        steps,
        np.concatenate([step.turn.actions for step in played])[order],
        np.concatenate([step.scores for step in played])[order],
        [answers[index] for index in order.tolist()] if answers else [],
        [weighed[index] for index in order.tolist()] if weighed else [],
    )


def step_record(
    world: World, action: int, rubrics: dict[str, float], answer: Answer | None, chances: Probabilities | None
) -> Record:
    step: Record = {"action": world.action_text(action), "reward": sum(rubrics.values())}
    if answer:
        step |= {"prompt": answer.prompt.text, "completion": answer.text, "logprob": answer.logprob}
        step |= {"readable": answer.readable, "truncated": answer.truncated}
        if answer.usage:
            step["usage"] = answer.usage._asdict()
    if chances:
        step["probabilities"] = {world.action_text(action): round(chance, 6) for action, chance in chances.items()}
    return step | {"rubrics": rubrics}


def episode_record(world: World, episodes: Episodes, row: int, difficulty: str, steps: list[Record]) -> Record:
    """Its seed, difficulty and actions replay it exactly, if its world `replays`."""
    ending = Ending(episodes.endings[row]).name.lower()
    record = {"seed": int(episodes.seeds[row]), "difficulty": difficulty, "ending": ending, "steps": steps}
    if not world.replays:
        record |= {"failed": bool(episodes.failed[row]), "observations": episodes.observed(row)}
    return record


def episode_records(transcript: Transcript, world: World, difficulties: list[str]) -> Iterator[Record]:
    names, answers, chances = Scorer(world).world_rubrics, transcript.answers, transcript.probabilities
    for row, indices in enumerate(transcript.by_episode(np.arange(len(transcript.rows)))):
        steps = [
            step_record(
                world,
                transcript.actions[index],
                dict(zip(names, transcript.scores[index].tolist(), strict=False)),
                answers[index] if answers else None,
                chances[index] if chances else None,
            )
            for index in indices.tolist()
        ]
        yield episode_record(world, transcript.episodes, row, difficulties[row], steps)
