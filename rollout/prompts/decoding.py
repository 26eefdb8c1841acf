"""From a free answer's token ids to its text and its action."""

import re
from collections.abc import Sequence
from typing import Any

from rollout.prompts.text import Answer, Prompt, read_free
from rollout.prompts.thinking import has_channels, open_thought

_MARK = re.compile(
    r"""think|thought|reasoning|inner_|channel|\|message\||content_(?:text|invoke)|constrain|\|(?:open|close|sep)\|"""
    r"""|tool(?!_response)|function|call_id|\barg|python_|action|dsml|escape|\|"\|""",
    re.IGNORECASE,
)
"""Found in the special tokens that set off a thought, a channel or a tool call."""
_BETWEEN_MESSAGES = ("<|start|>", "<|end|>", "<|call|>", "<|eom|>", "<|end_message|>")
"""Without channels, such a token only ends the turn."""


class AnswerReader:
    def __init__(self, tokenizer: Any, model_text: str) -> None:
        """`model_text` is any prompt under the chat template."""
        self._tokenizer = tokenizer
        self._opening = open_thought(model_text)
        self._special_texts: dict[int, str] = {}

    def read(self, prompt: Prompt, ids: Sequence[int]) -> Answer:
        return read_free(prompt, self.text(ids), self._opening)

    def text(self, ids: Sequence[int]) -> str:
        """Without the special tokens, but for those that the parser needs."""
        special = {token: text for token in set(ids) if (text := self._special_text(token))}
        dropped = {token for token, text in special.items() if not _MARK.search(text)}
        if has_channels("".join(special.values())):
            dropped = {token for token in dropped if special[token] not in _BETWEEN_MESSAGES}
        return self._tokenizer.decode([token for token in ids if token not in dropped], skip_special_tokens=False)

    def _special_text(self, token: int) -> str:
        """Empty for an ordinary token. No list of the special ones is complete in every kind of tokenizer."""
        if token not in self._special_texts:
            ordinary = self._tokenizer.decode([token], skip_special_tokens=True)
            self._special_texts[token] = "" if ordinary else self._tokenizer.decode([token]).strip()
        return self._special_texts[token]
