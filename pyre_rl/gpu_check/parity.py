"""A reward for a random model, whose free answers are all unreadable and would otherwise give no gradient."""

from typing import Any


def token_parity(completion_ids: list[list[int]], **_: Any) -> list[float]:
    return [float(ids[0] % 2) for ids in completion_ids]
