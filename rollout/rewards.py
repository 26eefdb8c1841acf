"""The rewards that a run or a dataset asks for, loaded and tried once before any heavy work."""

from itertools import cycle, islice

import numpy as np

from pyre_sim.errors import UsageError, one_of
from pyre_sim.user_code import source_digest
from pyre_sim.world import World, as_actions
from reward import Scorer
from reward.settings import FROM_PYTHON, Functions, RewardSettings
from reward.text import Reply, TextReward
from reward.user_functions import RewardFunction, find_function
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import Answer, PromptWriter

FORMAT_PENALTY = "format_penalty"


def as_reply(answer: Answer) -> Reply:
    action = answer.prompt.world.action_text(answer.action) if answer.readable else None
    return Reply(answer.prompt.messages, answer.text, answer.completion.ids if answer.completion else None, action)


class Rewards:
    def __init__(
        self,
        world: World,
        settings: RewardSettings,
        prompt: PromptSettings,
        given: Functions | None = None,
        trial_size: int = 8,
    ) -> None:
        """`given` holds the functions that `settings` marks as coming from Python.

        Each reward on the text is tried on `trial_size` answers.
        """
        custom = {name: _find(name, "custom", target, given or {}) for name, target in settings.custom.items()}
        text = {name: _find(name, "text", target, given or {}) for name, target in settings.text.items()}
        names = [*Scorer(world).names, *custom, *text]
        lowered = [*map(str.lower, names), FORMAT_PENALTY]
        for name in (*custom, *text):
            if lowered.count(name.lower()) > 1:
                raise UsageError(f"the rubric name {name!r} is taken: give your own another")
        if FORMAT_PENALTY in map(str.lower, settings.weights):
            raise UsageError(f"the weight of {FORMAT_PENALTY} is reward.{FORMAT_PENALTY}, not one of reward.weights")
        chosen = {one_of(name, names, "rubric"): weight for name, weight in settings.weights.items()}
        self.rubrics = Scorer(world, {name: weight for name, weight in chosen.items() if name not in text}, custom)
        self.text = {
            name: TextReward(name, function, _examples(world, prompt, trial_size)) for name, function in text.items()
        }
        self.weights = dict(zip(self.rubrics.names, self.rubrics.weights.tolist(), strict=True))
        """By name, in the order of a group's columns: the rubrics, the format penalty, and the rewards on text."""
        if prompt.answers == "free":
            self.weights[FORMAT_PENALTY] = settings.format_penalty
        self.weights |= {name: chosen.get(name, 1.0) for name in text}
        self.digests = {name: source_digest(function) for name, function in (custom | text).items()}
        if custom:
            trial = world.reset([0, 1], world.stages[0])
            rows = trial.running()
            self.rubrics(trial.step(rows, as_actions([world.idle_action] * len(rows))))


def _find(name: str, kind: str, target: str, given: Functions) -> RewardFunction:
    if target != FROM_PYTHON:
        return find_function(target, f"{'rubric' if kind == 'custom' else 'text reward'} {name!r}")
    if name not in given:
        raise UsageError(
            f"the reward {name!r} was given in Python: pass it in rewards= again, "
            f"or name its file with --set reward.{kind}.{name}=file.py:function"
        )
    return given[name]


def _examples(world: World, prompt: PromptSettings, count: int) -> list[Reply]:
    """A group of made-up answers to a real prompt. No tokenizer is loaded yet, so bytes stand in for token ids."""
    writer = PromptWriter(world, prompt)
    [view] = writer.views(world.reset([0], world.stages[0]), np.arange(1))
    asked = writer.prompt(view)
    answers = [writer.answer_for(view, asked, choice.action) for choice in view.choices]
    if not writer.chooses:
        answers.insert(1, Answer(asked, "I am not sure what to do.", world.idle_action, readable=False))
    return [as_reply(answer)._replace(ids=list(answer.text.encode())) for answer in islice(cycle(answers), count)]
