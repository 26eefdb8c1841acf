"""A config's `environment:` section."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, field_validator

from pyre_sim.user_files import Settings

Name = Annotated[str, Field(min_length=1)]

PACING = ("concurrency", "timeout", "session_wait", "max_failures")
"""The settings that leave an episode as it is."""


def deciding(environment: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that make it the task that it is."""
    return {key: value for key, value in environment.items() if key not in PACING}


class EnvironmentSettings(Settings):
    """A field is named by its key, with dots to go deeper: `board.text`."""

    kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    """For the constructor, `gymnasium.make` or `gem.make`."""
    reset: dict[str, JsonValue] = Field(default_factory=dict)
    """Keywords for each reset, beside the seed."""

    observation_field: Name | Annotated[list[Name], Field(min_length=1)] | None = None
    """The text to read, where an observation has fields. Several are joined as lines."""
    action_field: Name | None = None
    """The field of an OpenEnv action that takes the answer."""
    action_format: Literal["text", "json", "call"] | None = None
    """For OpenEnv actions of several fields: the answer is a JSON object, or a call with keywords.

    The default is `call` if the field takes one of a few verbs, beside other fields, and else `text`.
    """
    actions: list[Name] | dict[Name, JsonValue] | None = None
    """A fixed list of legal actions. A mapping also says what to send for each."""
    legal_actions_field: Name | None = None
    """Where the environment lists what is legal now, if not under a usual name."""
    labels: Literal["auto", "letters"] = "auto"
    """`letters` is for fixed words that are not single tokens."""

    success_field: Name | None = None
    success_reward: float | None = None
    """An episode succeeds if its last reward is at least this. Without it a field may tell, or else it is 1."""
    max_steps: int = Field(default=50, ge=1, le=1_000_000)
    refusal_pattern: str = r"(?i)not an action|(invalid|illegal|unknown) (action|move)"
    """An error in a step that matches this is the answer's fault: it wastes the step, and the episode goes on."""
    refusal_reward: float = -0.1

    concurrency: int = Field(default=64, ge=1, le=4096)
    """The episodes of a batch that are open at once, each on its own thread. The others wait their turn."""
    timeout: float = Field(default=60.0, gt=0, le=86_400)
    """Seconds for one reset or step."""
    session_wait: float = Field(default=600.0, ge=0)
    """Seconds to wait for a server whose sessions are all taken by others."""
    max_failures: int = Field(default=20, ge=1)
    """Failed episodes in a row that stop the work."""

    @field_validator("actions", mode="before")
    @classmethod
    def _as_texts(cls, given: Any) -> Any:
        """YAML reads `[1, 2, 3]` as numbers."""
        if given is None:
            return None
        if not isinstance(given, list | tuple | dict) or not given:
            raise ValueError("must be a list of actions, or a mapping from each to what is sent for it")
        texts = [str(action) if isinstance(action, int) else action for action in given]
        if not all(isinstance(text, str) for text in texts) or len(set(texts)) < len(texts):
            raise ValueError("must be distinct texts")
        return dict(zip(texts, given.values(), strict=True)) if isinstance(given, dict) else texts

    @field_validator("refusal_pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"is no regular expression: {error}") from None
        return pattern

    @field_validator("reset")
    @classmethod
    def _has_no_seed(cls, keywords: dict[str, Any]) -> dict[str, Any]:
        if "seed" in keywords:
            raise ValueError("may not hold a seed, since each episode has its own")
        return keywords
