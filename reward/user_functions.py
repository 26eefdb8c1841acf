"""Finding a user's reward function, and telling its kind from its signature."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.user_code import load_named

RewardFunction = Callable[..., Any]
TEXT_PARAMETERS = {"prompts", "completions", "completion_ids", "actions", "trainer_state", "log_metric", "log_extra"}


def find_function(target: str | RewardFunction, what: str) -> RewardFunction:
    if isinstance(target, str) and not target.rpartition(":")[0]:
        raise UsageError(f"{what}: write file.py:function or module:function, not {target!r}")
    function = load_named(target, what) if isinstance(target, str) else target
    if not callable(function):
        raise UsageError(f"{what}: {target!r:.80} is not a function")
    return function


def parameters_of(function: RewardFunction) -> list[Parameter]:
    try:
        return list(signature(function).parameters.values())
    except ValueError:
        # Some compiled functions do not say.
        return [Parameter("facts", Parameter.POSITIONAL_ONLY)]


def reads_text(function: RewardFunction) -> bool:
    """Whether it has TRL's signature. A rubric takes its facts as one argument, by position."""
    parameters = parameters_of(function)
    only_keywords = bool(parameters) and parameters[0].kind in (Parameter.KEYWORD_ONLY, Parameter.VAR_KEYWORD)
    return only_keywords or any(parameter.name in TEXT_PARAMETERS for parameter in parameters)
