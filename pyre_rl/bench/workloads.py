"""The work that `bench train` times."""

from typing import Any, NamedTuple

GROUP_SIZE = 8
WARM_UP_UPDATES = 1
FREE_ANSWER_TOKENS = 12
"""The length of a call like `move(direction='north')`, with a few tokens to spare."""


class Workload(NamedTuple):
    style: str
    answers: str
    decisions: int
    """Per update. Fewer where prompts are long, or one update of the peer would take minutes on a CPU."""

    def settings(self) -> dict[str, Any]:
        length = {"prompt.max_tokens": FREE_ANSWER_TOKENS} if self.answers == "free" else {}
        return {"prompt.style": self.style, "prompt.answers": self.answers, **length, "trainer.temperature": 1.0}


WORKLOADS = {
    "brief-choice": Workload("brief", "choice", 16),
    "brief-free": Workload("brief", "free", 8),
    "narrative-choice": Workload("narrative", "choice", 4),
    "narrative-free": Workload("narrative", "free", 4),
}
