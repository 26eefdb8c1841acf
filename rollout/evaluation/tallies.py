"""How a policy's answers went, and what they cost."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollout.prompts.text import Usage
from rollout.transcript import Transcript


class Tally(NamedTuple):
    """Of one answer, or summed over many."""

    truncated: int = 0
    malformed: int = 0
    """Unreadable, although the token budget did not cut it off."""
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @staticmethod
    def of(readable: bool | None, truncated: bool | None, usage: Usage | None) -> "Tally":
        return Tally(bool(truncated), readable is False and not truncated, *(usage or ()))

    @staticmethod
    def of_record(step: Mapping[str, Any]) -> "Tally":
        usage = step.get("usage")
        return Tally.of(step.get("readable"), step.get("truncated"), usage and Usage(**usage))


def tallies_by_episode(transcript: Transcript) -> NDArray[np.int64]:
    """A row per episode, and a column for each field of `Tally`."""
    sums = np.zeros((len(transcript.episodes), len(Tally._fields)), np.int64)
    if transcript.answers:
        each = [Tally.of(answer.readable, answer.truncated, answer.usage) for answer in transcript.answers]
        np.add.at(sums, transcript.rows, np.array(each, np.int64))
    return sums


def shares(tallies: NDArray[np.int64], steps: int) -> dict[str, float]:
    total = Tally(*tallies.sum(axis=0).tolist())
    return {"truncated_share": total.truncated / steps, "malformed_share": total.malformed / steps}


def token_use(tallies: NDArray[np.int64]) -> dict[str, Any]:
    """Nothing for a policy that reports no tokens."""
    total = Tally(*tallies.sum(axis=0).tolist())
    usage = Usage(total.prompt_tokens, total.completion_tokens)
    return {"usage": usage._asdict()} if any(usage) else {}
