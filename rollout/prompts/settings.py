"""Prompt settings, and the file that keeps them beside an adapter."""

import json
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from pyre_sim.errors import UsageError, suggest
from pyre_sim.user_files import Settings, read_versioned, validated
from pyre_sim.world import Memory, Style

SETTINGS_FILE = "prompt_settings.json"
FORMAT_VERSION = 1
LONGEST_WORDING = 16_000
PLACEHOLDERS = ("observation", "goal", "instructions", "actions", "cue")
PLACEHOLDER = re.compile(rf"\{{ *({'|'.join(PLACEHOLDERS)}) *\}}", re.IGNORECASE)
"""Other braces, such as those of a JSON example, are plain text."""


class PromptSettings(Settings):
    style: Style = "brief"
    """`narrative` is the full text, `lean` its sentences cut down, and `brief` a shorthand."""
    memory: Memory = "map"
    answers: Literal["choice", "free"] = "choice"
    """`choice` is one token from the legal labels; `free` is any text, ending in an action."""
    reasoning: bool = False
    """Asks a `free` answer to think first, and turns on a chat template's thinking mode."""
    max_tokens: int = Field(default=32, ge=1, le=32_768)
    """The budget of a `free` answer, reasoning included."""
    system: str | None = Field(default=None, max_length=LONGEST_WORDING)
    """In place of the world's goal: a free answer's system message, or the opening of a choice's text."""
    template: str | None = Field(default=None, max_length=LONGEST_WORDING)
    """The rest of the prompt, with `PLACEHOLDERS` in braces."""
    history: Annotated[int, Field(ge=0)] | Literal["all"] | None = None
    """How many earlier turns a prompt shows, as chat messages."""
    context: int | None = Field(default=None, ge=1)
    """The tokens that a conversation and its answer may take, if fewer than the model can read."""

    @field_validator("history", mode="before")
    @classmethod
    def _is_a_count_or_all(cls, given: Any) -> Any:
        spelt = str(given).strip().lower()
        if given is not None and not (spelt == "all" or spelt.isdecimal()):
            raise UsageError(f"it takes a number of turns or 'all', not {given!r}")
        return given if given is None else spelt if spelt == "all" else int(spelt)

    @field_validator("system", "template")
    @classmethod
    def _one_kind_of_newline(cls, text: str | None) -> str | None:
        """A config's YAML would not keep the other kinds."""
        return text and re.sub("\r\n|[\r\x85\u2028\u2029]", "\n", text.lstrip("\ufeff"))

    @field_validator("system")
    @classmethod
    def _has_no_placeholder(cls, system: str | None) -> str | None:
        if found := PLACEHOLDER.search(system or ""):
            raise UsageError(f"it is the same for every decision, so {found[0]} belongs in prompt.template")
        return system

    @field_validator("template")
    @classmethod
    def _placeholders_are_known(cls, template: str | None) -> str | None:
        if template is None:
            return None
        # A name that is far from every placeholder is plain text, as in \boxed{answer}.
        names = [name.lower() for name in re.findall(r"\{ *(\w+) *\}", template)]
        for name in names:
            if name not in PLACEHOLDERS and get_close_matches(name, PLACEHOLDERS, cutoff=0.87):
                raise UsageError(f"unknown placeholder {name!r}. {suggest(name, PLACEHOLDERS)}")
        if doubled := re.search(rf"\{{{PLACEHOLDER.pattern}\}}", template, re.IGNORECASE):
            raise UsageError(f"write a placeholder in single braces, not as {doubled[0]}")
        if "observation" not in names:
            raise UsageError("it needs {observation}, or the model would see nothing of the world")
        return template

    @model_validator(mode="after")
    def _reasoning_needs_room(self) -> Self:
        if self.reasoning and self.answers == "choice":
            raise UsageError("reasoning needs 'answers: free'; a choice is a single token")
        return self

    @property
    def chats(self) -> bool:
        """Whether a prompt is chat messages, and not plain text."""
        return self.answers == "free" or bool(self.history)

    def stored(self) -> dict[str, Any]:
        """What was not given is left out, so the settings of older adapters and episodes compare equal."""
        return self.model_dump(exclude_none=True)


def write_settings(settings: PromptSettings, folder: Path) -> None:
    content = {"format_version": FORMAT_VERSION, **settings.stored()}
    (folder / SETTINGS_FILE).write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_settings(path: Path) -> PromptSettings:
    return validated(PromptSettings, read_versioned(path, FORMAT_VERSION), str(path))
