"""Prompt settings, and the way from a view to token ids and from sampled ids to an action."""

import json
import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from pyre_sim.errors import UsageError
from pyre_sim.user_files import Settings, parse_mapping, read_text, validated
from pyre_sim.world import Memory, Style, View, World
from rollout.policy import Answer
from rollout.sampler import Completion

SETTINGS_FILE = "prompt_settings.json"
FORMAT_VERSION = 1

_THINKING_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)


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
    content = parse_mapping(read_text(path), str(path))
    if (version := content.pop("format_version", None)) != FORMAT_VERSION:
        raise UsageError(f"{path} has format version {version}; this release reads {FORMAT_VERSION}")
    return validated(PromptSettings, content, str(path))


def final_answer(text: str) -> str:
    """What follows the thinking. A thought that never closes holds no answer."""
    tags = list(_THINKING_TAG.finditer(text))
    if not tags:
        return text
    return text[tags[-1].end() :] if tags[-1][1] else ""


class Prompter:
    """Writes prompts and reads answers, for one world and one tokenizer."""

    def __init__(self, world: World, settings: PromptSettings, tokenizer: Any) -> None:
        self.world, self.settings, self.tokenizer = world, settings, tokenizer
        self.chooses = settings.answers == "choice"
        if self.chooses:
            self._label_ids = {label: self._label_id(label) for label in world.labels}
            if len(set(self._label_ids.values())) < len(world.labels):
                raise UsageError("this tokenizer gives two labels the same token; set prompt.answers to free")
        elif not tokenizer.chat_template:
            raise UsageError(f"free answers need a chat template, and {tokenizer.name_or_path} has none")
        # A template may open the thinking block itself, so that the completion holds only its closing tag.
        opening = "" if self.chooses else self.text(View("", ())).rstrip().rpartition("\n")[2]
        self._answer_start = opening if _THINKING_TAG.search(opening) else ""

    def _label_id(self, label: str) -> int:
        stem = self.tokenizer.encode(self.world.choice_cue, add_special_tokens=False)
        ids = self.tokenizer.encode(f"{self.world.choice_cue} {label}", add_special_tokens=False)
        if ids[:-1] != stem:
            raise UsageError(f"this tokenizer has no single token for {label!r}; set prompt.answers to free")
        return ids[-1]

    def text(self, view: View) -> str:
        # The fixed words come first, where a batch of prompts pays for them once.
        if self.chooses:
            return f"{self.world.goal} {self.world.label_guide}\n{view.text}\n{self.world.choice_cue}"
        manner = "Think briefly, then end with" if self.settings.reasoning else "Answer with nothing but"
        messages = [
            {"role": "system", "content": f"{self.world.goal} {self.world.call_guide} {manner} one action."},
            {"role": "user", "content": view.text},
        ]
        return self.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=self.settings.reasoning
        )

    def encode(self, texts: list[str]) -> list[list[int]]:
        # A chat template writes its own special tokens.
        return self.tokenizer(texts, add_special_tokens=self.chooses)["input_ids"]

    def allowed_ids(self, view: View) -> tuple[int, ...]:
        return tuple(self._label_ids[choice.label] for choice in view.choices) if self.chooses else ()

    def read(self, view: View, prompt: str, completion: Completion) -> Answer:
        if self.chooses:
            [choice] = [choice for choice in view.choices if [self._label_ids[choice.label]] == completion.ids]
            return Answer(prompt, completion, choice.label, choice.action, readable=True)
        text = self.tokenizer.decode(completion.ids, skip_special_tokens=True)
        action = self.world.parse_action(final_answer(self._answer_start + text))
        return Answer(
            prompt, completion, text, self.world.idle_action if action is None else action, action is not None
        )
