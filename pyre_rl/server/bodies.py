"""Reading the JSON that clients send, and saying what is wrong with it."""

from collections.abc import Iterable, Mapping
from itertools import islice
from math import isfinite
from typing import Any

from pydantic_core import from_json

from pyre_rl.server.settings import MAX_NESTING
from pyre_sim import UsageError

MOST_PROBLEMS = 5
_TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_NESTING} levels"


def read_json(raw: str | bytes) -> Any:
    """Stricter than `json.loads`, whose NaN and lone surrogates cannot be quoted back in an answer."""
    try:
        content = from_json(raw, allow_inf_nan=False)
    except ValueError as error:
        raise UsageError(_TOO_DEEP if "recursion limit" in str(error) else f"not valid JSON: {error}") from None
    _check(content, MAX_NESTING)
    return content


def _check(value: Any, levels: int) -> None:
    if isinstance(value, float) and not isfinite(value):
        raise UsageError("not valid JSON: a number is too large")
    if isinstance(value, dict | list):
        if not levels:
            raise UsageError(_TOO_DEEP)
        for member in value.values() if isinstance(value, dict) else value:
            _check(member, levels - 1)


def read_object(raw: str | bytes) -> dict[str, Any]:
    if not isinstance(content := read_json(raw), dict):
        raise UsageError(f"expected a JSON object, not {content!r:.80}")
    return content


def describe(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line."""
    return "; ".join(map(_describe, islice(problems, MOST_PROBLEMS)))


def _describe(problem: Mapping[str, Any]) -> str:
    field = ".".join(map(str, problem["loc"]))
    if problem["type"] == "missing":
        return f"{field} is missing"
    if problem["type"] == "extra_forbidden":
        return f"unknown field {field!r:.80}"
    return f"{field}: {problem['msg']}, not {problem['input']!r:.80}" if field else problem["msg"]
