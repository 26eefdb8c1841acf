"""Two rewards on the answer's text, to use or to copy. In a config: `pyre_rl.rewards:length_penalty`."""

import re
from typing import Any

__all__ = ["format_reward", "length_penalty"]

_ONE_CALL = re.compile(r"\w+\([^()]*\)")
_THINKING_END = re.compile("</think(?:ing)?>", re.IGNORECASE)


def format_reward(completions: list[str], actions: list[str | None], **kwargs: Any) -> list[float]:
    """1 for a readable answer that is one call and nothing else, after any thinking. Otherwise 0."""
    return [
        float(action is not None and bool(_ONE_CALL.fullmatch(_THINKING_END.split(completion)[-1].strip())))
        for completion, action in zip(completions, actions, strict=True)
    ]


def length_penalty(completions: list[str], **kwargs: Any) -> list[float]:
    """-1 for every 100 characters."""
    return [-len(completion) / 100 for completion in completions]
