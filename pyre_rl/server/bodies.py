"""Reading the JSON that clients send, and saying what is wrong with it."""

from collections.abc import Iterable, Mapping
from itertools import islice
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
    if _deeper_than(MAX_NESTING, content):
        raise UsageError(_TOO_DEEP)
    return content


def _deeper_than(levels: int, value: Any) -> bool:
    if not isinstance(value, dict | list):
        return False
    members = value.values() if isinstance(value, dict) else value
    return not levels or any(_deeper_than(levels - 1, member) for member in members)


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
