"""The way from a prompt to token ids, and from sampled ids to an action."""

from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.mix import members_of
from pyre_sim.world import View, World
from rollout.prompts.chat import ChatFormat
from rollout.prompts.decoding import AnswerReader
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import Answer, Messages, Prompt, PromptWriter
from rollout.sampling.base import Completion, Request, Tokens


class PromptEncoder(PromptWriter):
    def __init__(self, world: World, settings: PromptSettings, tokenizer: Any) -> None:
        super().__init__(world, settings)
        self.tokenizer = tokenizer
        self.context = settings.context
        if self.chats and not tokenizer.chat_template:
            needing = "prompt.history needs" if self.chooses else "free answers need"
            raise UsageError(f"{needing} a chat template, and {tokenizer.name_or_path} has none")
        if self.chats:
            self._chat = ChatFormat(tokenizer, settings.reasoning, bool(settings.history))
        if self.chooses:
            self._label_ids = {
                label: self._label_id(member.choice_cue, label)
                for member in members_of(world)
                for label in member.labels
            }
            if len(set(self._label_ids.values())) < len(world.labels):
                raise UsageError("this tokenizer gives two labels the same token; set prompt.answers to free")
        else:
            self._reader = AnswerReader(tokenizer, self.model_text(self.prompt(View("", ()))))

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
        # One token leaves no room to end a thought that the template opens, or to name a channel.
        lead = self._chat.before_answer if self.chooses else ""
        return self._chat.text(prompt.messages) + lead + prompt.cue

    def example(self, prompt: Messages, completion: Messages) -> dict[str, list[int]]:
        """A dataset's row as TRL's SFT takes it. Its prompt has the tokens that the policy would be given."""
        start, turn = self._chat.text(prompt), self._chat.turn(completion[0]["content"])
        asked, whole, alone = self.tokenizer([start, start + turn, turn], add_special_tokens=False)["input_ids"]
        answer = whole[len(asked) :] if whole[: len(asked)] == asked else alone
        return {"input_ids": asked + answer, "completion_mask": [0] * len(asked) + [1] * len(answer)}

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
        return self._reader.read(prompt, completion.ids)._replace(request=request, completion=completion)
