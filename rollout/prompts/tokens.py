"""The way from a prompt to token ids, and from sampled ids to an action."""

from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.mix import members_of
from pyre_sim.world import View, World
from rollout.policies.base import Answer
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import PromptWriter
from rollout.sampling.base import Completion, Tokens


class PromptEncoder(PromptWriter):
    def __init__(self, world: World, settings: PromptSettings, tokenizer: Any) -> None:
        super().__init__(world, settings)
        self.tokenizer = tokenizer
        if self.chooses:
            self._label_ids = {
                label: self._label_id(member.choice_cue, label)
                for member in members_of(world)
                for label in member.labels
            }
            if len(set(self._label_ids.values())) < len(world.labels):
                raise UsageError("this tokenizer gives two labels the same token; set prompt.answers to free")
        elif not tokenizer.chat_template:
            raise UsageError(f"free answers need a chat template, and {tokenizer.name_or_path} has none")
        else:
            # A template may open the thinking block itself, so that the completion holds only its closing tag.
            last_line = self._templated("").rstrip().rpartition("\n")[2]
            self._opening = last_line if "think" in last_line else ""

    def _label_id(self, cue: str, label: str) -> int:
        stem = self.tokenizer.encode(cue, add_special_tokens=False)
        ids = self.tokenizer.encode(f"{cue} {label}", add_special_tokens=False)
        if ids[:-1] != stem:
            raise UsageError(f"this tokenizer has no single token for {label!r}; set prompt.answers to free")
        return ids[-1]

    def _templated(self, prompt: str) -> str:
        return self.tokenizer.apply_chat_template(
            self.messages(prompt), tokenize=False, add_generation_prompt=True, enable_thinking=self.settings.reasoning
        )

    def model_text(self, prompt: str) -> str:
        """Exactly what the model reads."""
        return prompt if self.chooses else self._templated(prompt)

    def encode(self, texts: list[str]) -> list[list[int]]:
        # A chat template writes its own special tokens.
        return self.tokenizer(texts, add_special_tokens=self.chooses)["input_ids"]

    def allowed_ids(self, view: View) -> Tokens:
        return tuple(self._label_ids[choice.label] for choice in view.choices) if self.chooses else ()

    def read(self, view: View, prompt: str, completion: Completion) -> Answer:
        if self.chooses:
            [choice] = [choice for choice in view.choices if [self._label_ids[choice.label]] == completion.ids]
            return Answer(prompt, f" {choice.label}", choice.action, True, completion)
        text = self.tokenizer.decode(completion.ids, skip_special_tokens=True)
        return self.read_free(prompt, text, completion, self._opening)
