"""The way from a prompt to token ids, and from sampled ids to an action."""

from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.mix import members_of
from pyre_sim.world import View, World
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import Answer, Prompt, PromptWriter, read_free
from rollout.sampling.base import Completion, Request, Tokens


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
            last_line = self.model_text(self.prompt(View("", ()))).rstrip().rpartition("\n")[2]
            self._opening = last_line if "think" in last_line else ""

    def _label_id(self, cue: str, label: str) -> int:
        stem = self.tokenizer.encode(cue, add_special_tokens=False)
        ids = self.tokenizer.encode(f"{cue} {label}", add_special_tokens=False)
        if ids[:-1] != stem:
            raise UsageError(f"this tokenizer has no single token for {label!r}; set prompt.answers to free")
        return ids[-1]

    def model_text(self, prompt: Prompt) -> str:
        """Exactly what the model reads."""
        if self.chooses:
            return prompt.text
        return self.tokenizer.apply_chat_template(
            prompt.messages, tokenize=False, add_generation_prompt=True, enable_thinking=self.settings.reasoning
        )

    def encode(self, prompts: list[Prompt]) -> list[list[int]]:
        # A chat template writes its own special tokens.
        return self.tokenizer(list(map(self.model_text, prompts)), add_special_tokens=self.chooses)["input_ids"]

    def allowed_ids(self, view: View) -> Tokens:
        return tuple(self._label_ids[choice.label] for choice in view.choices) if self.chooses else ()

    def read(self, view: View, prompt: Prompt, request: Request, completion: Completion) -> Answer:
        if self.chooses:
            choice = view.choices[request.allowed_ids.index(completion.ids[0])]
            return Answer(prompt, f" {choice.label}", choice.action, True, request, completion)
        text = self.tokenizer.decode(completion.ids, skip_special_tokens=True)
        return read_free(prompt, text, self._opening)._replace(request=request, completion=completion)
