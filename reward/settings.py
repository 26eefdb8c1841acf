"""Which rewards count, and how much."""

from collections.abc import Iterable, Mapping
from typing import Self

from pydantic import Field

from pyre_sim.errors import UsageError
from pyre_sim.user_code import name_of
from pyre_sim.user_files import Settings
from reward.user_functions import RewardFunction, find_function, reads_text

FROM_PYTHON = "<given in Python>"
"""Stands in a stored config for a function that was passed as an object."""

Functions = Mapping[str, RewardFunction]


class RewardSettings(Settings):
    weights: dict[str, float] = Field(default_factory=dict)
    """By name. The outcome weighs 2 and all else 1, unless given."""
    custom: dict[str, str] = Field(default_factory=dict)
    """A name for each rubric of your own, and where it is: `file.py:function` or `module:function`."""
    text: dict[str, str] = Field(default_factory=dict)
    """The same, for rewards on the answer's text."""
    format_penalty: float = Field(default=1.0, ge=0)
    """What an unreadable free answer pays, beside the step that it wastes."""

    def including(self, functions: Functions) -> Self:
        """Each function joins the kind that its signature shows, and replaces any reward of its name."""
        custom, text = dict(self.custom), dict(self.text)
        for name, function in functions.items():
            kind, other = (text, custom) if reads_text(function) else (custom, text)
            kind[name] = FROM_PYTHON
            other.pop(name, None)
        return self.model_copy(update={"custom": custom, "text": text})


def by_name(functions: Iterable[RewardFunction] | Functions | RewardFunction) -> dict[str, RewardFunction]:
    """A user's `rewards=`. A function goes by its own name, and a callable object by its class's."""
    if isinstance(functions, Mapping):
        return {str(name): find_function(function, "rewards") for name, function in functions.items()}
    named = {}
    for given in [functions] if callable(functions) or isinstance(functions, str) else functions or ():
        function = find_function(given, "rewards")
        name = name_of(function)
        if name == "<lambda>" or name in named:
            raise UsageError(
                f"rewards: {name} needs a name of its own: give a dict, as in rewards={{'name': function}}"
            )
        named[name] = function
    return named
