"""What an OpenAI-compatible endpoint sent back: a reply, or a failure that may or may not pass."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from rollout.prompts.text import Usage

_CUT_OFF = ("length", "model_length", "max_tokens")
_FILTERED = ("content_filter", "content_policy_violation", "refusal", "safety", "prohibited_content")
_QUOTA_USED_UP = re.compile(r"insufficient_quota|billing_hard_limit|exceeded_current_quota|insufficient.balance", re.I)
_DAILY_LIMIT = re.compile(r"per.?day", re.I)
_OUR_MISTAKE = re.compile(
    r"api.key|authenticat|unauthori|permission|invalid|not.found|unsupported|context.length", re.I
)


class Reply(NamedTuple):
    text: str
    """The answer, without the thinking that came apart from it. Native tool calls are written out in it."""
    truncated: bool = False
    refused: bool = False
    """By the model or by a content filter."""
    usage: Usage | None = None

    @staticmethod
    def of_stored(stored: list[Any]) -> "Reply":
        text, truncated, refused, usage = stored
        return Reply(text, truncated, refused, usage and Usage(*usage))


class Failure(Exception):
    def __init__(self, reason: str, *, passing: bool, status: int | None = None, wait: float | None = None) -> None:
        """`wait` is the seconds that the endpoint asked for."""
        super().__init__(reason)
        self.passing = passing
        self.status = status
        self.wait = wait


def read_body(status: int, headers: Mapping[str, str], text: str) -> dict[str, Any]:
    """Raises a `Failure` for an error, which some gateways put inside an HTTP 200."""
    if status >= 300:
        raise _failure(status, headers, text)
    try:
        body = json.loads(text.removeprefix("\ufeff"), strict=False)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        # A gateway that loses its upstream has already sent its 200, and ends the body early.
        cut_short = text.lstrip()[:1] in ("", "{")
        raise Failure(f"the reply is not in OpenAI's format: {text.strip()[:100]!r}", passing=cut_short)
    if error := body if body.get("object") == "error" else body.get("error"):
        raise _inner_failure(error, headers)
    return body


def read_reply(status: int, headers: Mapping[str, str], text: str) -> Reply:
    if status == 400 and _filtered_prompt(text):
        return Reply("", refused=True)
    body = read_body(status, headers, text)
    if not body.get("choices"):
        raise Failure(f"the reply has no choices: {text.strip()[:100]!r}", passing="choices" in body)
    try:
        return _first_choice(body, headers)
    except (AttributeError, KeyError, TypeError):
        raise Failure(f"the reply is not in OpenAI's format: {text.strip()[:100]!r}", passing=False) from None


def _first_choice(body: Mapping[str, Any], headers: Mapping[str, str]) -> Reply:
    choice = body["choices"][0]
    finish = str(choice.get("finish_reason")).lower().partition(":")[0]
    if choice.get("error"):
        raise _inner_failure(choice["error"], headers)
    if finish in ("error", "abort", "insufficient_system_resource"):
        raise Failure(f"the endpoint gave up on it: its finish reason is {finish}", passing=True)
    message = (choice.get("message") or {}) if finish in _CUT_OFF + _FILTERED else choice["message"]
    content = message.get("content") or []
    parts = [
        {"text": part} if isinstance(part, str) else part
        for part in (content if isinstance(content, list) else [content])
    ]
    said = [part for part in parts if part.get("type", "text") in ("text", "output_text") and not part.get("thought")]
    refusal = "".join(part.get("refusal") or "" for part in [message, *parts])
    calls = [call.get("function") or call for call in message.get("tool_calls") or ()] or [message.get("function_call")]
    pieces = ["".join(part.get("text") or "" for part in said), refusal, *map(_written_call, filter(None, calls))]
    # A reply can end in half of a surrogate pair, which no file or terminal takes.
    whole = "\n".join(filter(None, pieces)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Reply(whole, finish in _CUT_OFF, bool(refusal) or finish in _FILTERED, _usage(body.get("usage")))


def _written_call(call: Mapping[str, Any]) -> str:
    """Arguments that came as JSON text stay as they were written, so that the parser sees a repeated key."""
    arguments: Any = call.get("arguments") or {}
    written = json.dumps(arguments, ensure_ascii=False)
    with suppress(ValueError, TypeError, RecursionError):
        json.loads(arguments)
        written = arguments
    return f'<tool_call>{{"name": {json.dumps(call.get("name"))}, "arguments": {written}}}</tool_call>'


def _usage(reported: Any) -> Usage | None:
    given = reported.items() if isinstance(reported, dict) else ()
    counts = {key: int(count) for key, count in given if isinstance(count, int | float) and 0 <= count < 2**32}
    prompt = counts.get("prompt_tokens", counts.get("input_tokens"))
    if prompt is None:
        return None
    # Some count thinking in the total alone.
    completion = counts.get("completion_tokens", counts.get("output_tokens", 0))
    return Usage(prompt, max(completion, counts.get("total_tokens", 0) - prompt))


def _filtered_prompt(text: str) -> bool:
    """Asking again would get the same, so an evaluation that stopped here could never finish."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return json.loads(text)["error"]["code"] in _FILTERED
    return False


def _inner_failure(error: Any, headers: Mapping[str, str]) -> Failure:
    codes = [str(error.get(key)) for key in ("code", "status", "status_code")] if isinstance(error, dict) else []
    status = next((int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), None)
    return _failure(status, headers, json.dumps(error))


def _failure(status: int | None, headers: Mapping[str, str], text: str) -> Failure:
    wait = _asked_wait(headers)
    passing = status in (408, 409, 429) or status >= 500 if status else not _OUR_MISTAKE.search(text)
    if _QUOTA_USED_UP.search(text) or (wait is None and _DAILY_LIMIT.search(text)):
        passing = False
    reason = f"{f'status {status}' if status else 'an error'}: {' '.join(text.split())}"
    return Failure(reason, passing=passing, status=status, wait=wait)


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            return max(0.0, float(headers.get(name, "")) / per_second)
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0.0, (date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    return None
