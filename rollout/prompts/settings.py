"""Prompt settings, and the file that keeps them beside an adapter."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from pyre_sim.errors import UsageError
from pyre_sim.user_files import Settings, read_versioned, validated
from pyre_sim.world import Memory, Style

SETTINGS_FILE = "prompt_settings.json"
FORMAT_VERSION = 1


class PromptSettings(Settings):
    style: Style = "brief"
    """`narrative` is the full text; `brief` takes about a quarter of its tokens."""
    memory: Memory = "map"
    answers: Literal["choice", "free"] = "choice"
    """`choice` is one token from the legal labels; `free` is any text, ending in an action."""
    reasoning: bool = False
    """Asks a `free` answer to think first, and turns on a chat template's thinking mode."""
    max_tokens: int = Field(default=32, ge=1, le=32_768)
    """The budget of a `free` answer, reasoning included."""

    @model_validator(mode="after")
    def _reasoning_needs_room(self) -> Self:
        if self.reasoning and self.answers == "choice":
            raise UsageError("reasoning needs 'answers: free'; a choice is a single token")
        return self


def write_settings(settings: PromptSettings, folder: Path) -> None:
    content = {"format_version": FORMAT_VERSION, **settings.model_dump()}
    (folder / SETTINGS_FILE).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def read_settings(path: Path) -> PromptSettings:
    return validated(PromptSettings, read_versioned(path, FORMAT_VERSION), str(path))
