"""One group of `samples.jsonl`, with the rubrics behind each advantage."""

from collections.abc import Iterable, Sequence
from math import isclose
from statistics import fmean

from pydantic import BaseModel, ConfigDict, Field

from pyre_rl.viewer.credit import credit, described
from pyre_rl.viewer.live import Json
from pyre_rl.viewer.runs.settings import RunSettings


class Sample(BaseModel):
    """A line without its prompt, since a group's conversations can be too large to hold together."""

    model_config = ConfigDict(allow_inf_nan=False)

    update: int
    group: int
    episode: int
    difficulty: str | None
    member: int | None = None
    step: int
    completion: str
    action: str | None
    reward: float | None
    advantage: float | None
    weight: float | None = Field(default=None, ge=0)
    written: bool = False
    rewards: dict[str, float | None]
    logprob: float | None = Field(default=None, allow_inf_nan=True)


def _total(values: Iterable[float | None]) -> float | None:
    given = [value for value in values if value is not None]
    return sum(given) if given else None


def _members(samples: Sequence[Sample]) -> list[list[int]]:
    """What was compared, as the numbers of its lines: whole episodes, or single answers."""
    members: dict[int, list[int]] = {}
    for line, sample in enumerate(samples):
        members.setdefault(line if sample.member is None else sample.member, []).append(line)
    return list(members.values())


def explained(samples: Sequence[Sample], settings: RunSettings) -> Json:
    first, lines = samples[0], _members(samples)
    weights, whole = settings.weights(first.rewards), first.member is not None
    members = [[samples[line] for line in own] for own in lines]
    rewards = [{name: _total(step.rewards.get(name) for step in steps) for name in weights} for steps in members]
    draws = [steps[0].weight or 0.0 for steps in members]
    credits = credit(rewards, weights, draws if any(draws) else None, settings.normalised)
    answers = [
        {
            "lines": own,
            "member": steps[0].member,
            "action": None if whole else steps[0].action,
            "reward": _total(step.reward for step in steps),
            "advantage": None if steps[0].advantage is None else fmean(step.advantage or 0.0 for step in steps),
            **found,
        }
        for own, steps, found in zip(lines, members, credits, strict=True)
    ]
    return {
        "update": first.update,
        "group": first.group,
        "seed": first.episode,
        "difficulty": first.difficulty,
        "step": first.step,
        "whole_episodes": whole,
        "normalised": settings.normalised,
        "weights": described(weights),
        "adds_up": all(map(_adds_up, answers)),
        "answers": answers,
    }


def _adds_up(answer: Json) -> bool:
    return isclose(sum(answer["terms"].values()), answer["reward"] or 0.0, rel_tol=1e-6, abs_tol=1e-6)


def weighted_lines(samples: Sequence[Sample], settings: RunSettings) -> list[Json]:
    weights = settings.weights(name for sample in samples for name in sample.rewards)
    return [
        sample.model_dump(exclude={"update", "group", "episode", "difficulty", "rewards"})
        | {"terms": {name: weights[name] * value for name, value in sample.rewards.items() if value}}
        for sample in samples
    ]
