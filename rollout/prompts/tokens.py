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
        self.context = settings.context
        if self.chats and not tokenizer.chat_template:
            needing = "prompt.history needs" if self.chooses else "free answers need"
            raise UsageError(f"{needing} a chat template, and {tokenizer.name_or_path} has none")
        if self.chooses:
            self._label_ids = {
                label: self._label_id(member.choice_cue, label)
                for member in members_of(world)
                for label in member.labels
            }
            if len(set(self._label_ids.values())) < len(world.labels):
                raise UsageError("this tokenizer gives two labels the same token; set prompt.answers to free")
        else:
            # A template may open the thinking block itself, so that the completion holds only its closing tag.
            last_line = self.model_text(self.prompt(View("", ()))).rstrip().rpartition("\n")[2]
            self._opening = last_line if "think" in last_line else ""

    def limit_context(self, *limits: int | None) -> None:
        """To the tokens that the model, and its engine, can read."""
        self.context = min(filter(None, [self.context, *limits]), default=None)

    def _label_id(self, cue: str, label: str) -> int:
        stem = self.tokenizer.encode(cue, add_special_tokens=False)
        ids = self.tokenizer.encode(f"{cue} {label}", add_special_tokens=False)
        if ids[:-1] != stem:
            raise UsageError(f"this tokenizer has no single token for {label!r}; set prompt.answers to free")
        return ids[-1]

    def model_text(self, prompt: Prompt) -> str:
        """Exactly what the model reads."""
        if not self.chats:
            return prompt.text
        options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": self.settings.reasoning}
        return self.tokenizer.apply_chat_template(prompt.messages, **options) + prompt.cue

    def encode(self, prompts: list[Prompt]) -> list[list[int]]:
        # A chat template writes its own special tokens.
        return self.tokenizer(list(map(self.model_text, prompts)), add_special_tokens=not self.chats)["input_ids"]

    def fitted(self, prompts: list[Prompt]) -> list[tuple[Prompt, list[int]]]:
        """Each with its ids, and without the turns that the context has no room for."""
        return list(map(self._fitted, prompts, self.encode(prompts)))

    def _fitted(self, prompt: Prompt, ids: list[int]) -> tuple[Prompt, list[int]]:
        """The first turn often holds the task, so it goes last. Dropping many at once keeps later prompts alike."""
        answer = 1 if self.chooses else self.settings.max_tokens
        while prompt.history and self.context and len(ids) + answer > self.context:
            first, *others = prompt.history
            prompt = prompt._replace(history=(first, *others[(len(others) + 1) // 2 :]) if others else ())
            [ids] = self.encode([prompt])
        return prompt, ids

    def allowed_ids(self, view: View) -> Tokens:
        return tuple(self._label_ids[choice.label] for choice in view.choices) if self.chooses else ()

    def read(self, view: View, prompt: Prompt, request: Request, completion: Completion) -> Answer:
        if self.chooses:
            choice = view.choices[request.allowed_ids.index(completion.ids[0])]
            return Answer(prompt, f" {choice.label}", choice.action, True, request, completion)
        text = self.tokenizer.decode(completion.ids, skip_special_tokens=True)
        return read_free(prompt, text, self._opening)._replace(request=request, completion=completion)
