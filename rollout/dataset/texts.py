"""The prompts and answers of a batch, as columns. A scripted policy's are made without an `Answer` for each step."""

from collections.abc import Sequence
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.world import Choice, Episodes, Rows, View, as_actions
from rollout.policies.base import Policy, Turn
from rollout.policies.text import NarratedPolicy
from rollout.prompts.text import Answer, PromptWriter

GAP = "\0view\0"
FORMS_KEPT = 2**12


class Texts(NamedTuple):
    """A row for each step of a transcript, in its order."""

    system: NDArray[Any]
    prompt: NDArray[Any]
    completion: NDArray[Any]
    readable: NDArray[Any]
    logprob: NDArray[Any]

    @staticmethod
    def of(answers: Sequence[Answer]) -> "Texts":
        fields = "prompt.system", "prompt.text", "text", "readable", "logprob"
        return Texts._make(np.fromiter(map(attrgetter(field), answers), object) for field in fields)


class Form(NamedTuple):
    """All of a step's texts but its view's. It depends only on the choices and the action."""

    system: str | None
    around_view: list[str]
    completion: str
    readable: bool


def _form(writer: PromptWriter, choices: tuple[Choice, ...], action: int) -> Form:
    view = View(GAP, choices)
    prompt = writer.prompt(view)
    answer = writer.answer_for(view, prompt, action)
    return Form(prompt.system, prompt.text.split(GAP), answer.text, answer.readable)


class Narrating(Policy):
    """Acts as the policy does, and on the way fills in a form for each step.

    Not for a prompt with a history, or with a template, which may trim the view's own text.
    """

    def __init__(self, policy: NarratedPolicy) -> None:
        self._actor = policy.actor
        self._writer = policy.writer
        self._form = lru_cache(FORMS_KEPT)(partial(_form, policy.writer))
        self._rows: list[Rows] = []
        self._forms: list[Form] = []
        self._prompts: list[str] = []

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        actions = as_actions(self._actor.act(episodes, rows).actions)
        texts, choices = zip(*self._writer.views(episodes, rows), strict=True)
        forms = list(map(self._form, map(tuple, choices), actions.tolist()))
        self._rows.append(rows)
        self._forms += forms
        self._prompts += map(str.join, texts, map(attrgetter("around_view"), forms))
        return Turn(actions.copy())

    def texts(self) -> Texts:
        order = np.argsort(np.concatenate(self._rows), kind="stable")
        system, completion, readable = (
            np.fromiter(map(attrgetter(field), self._forms), object)[order]
            for field in ("system", "completion", "readable")
        )
        return Texts(system, np.array(self._prompts, object)[order], completion, readable, np.full(len(order), None))
