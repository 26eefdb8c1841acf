"""Prompts repeat their phrases, so each is made once, by a function of just the facts that it states."""

from collections.abc import Callable
from functools import cache, wraps
from itertools import count
from typing import Any, TypeVar, cast

KEPT_PER_FUNCTION = 2**13
"""A few megabytes each, however long a job runs."""

Function = TypeVar("Function", bound=Callable[..., Any])


def memoised(function: Function) -> Function:
    """Forgets all when full. `lru_cache` would reorder a list at every hit, which costs more than the look-up."""
    misses = count(1)

    @cache
    @wraps(function)
    def remembering(*arguments: Any) -> Any:
        if next(misses) % KEPT_PER_FUNCTION == 0:
            remembering.cache_clear()
        return function(*arguments)

    return cast(Function, remembering)
