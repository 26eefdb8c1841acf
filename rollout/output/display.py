"""What a person sees in the terminal: progress on standard error, and tables of results."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text
from tqdm import tqdm

SECONDS_BETWEEN_LOG_LINES = 30
MOST_DIGITS = 9


class _Lines:
    """For a log file: each redraw of a bar becomes a line."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass


@contextmanager
def progress(title: str, total: int, *, done: int = 0, shown: bool = True, timed: bool = True) -> Iterator[Any]:
    """A tqdm bar. `timed` adds the time left, for work whose pace is steady."""
    clock = "{elapsed} gone, {remaining} left" if timed else "{elapsed} gone"
    options: dict[str, Any] = {"bar_format": "{desc} {bar:20} {n}/{total}, " + clock + "{postfix}", "leave": False}
    if not sys.stderr.isatty():
        options = {
            "bar_format": options["bar_format"].replace("{bar:20} ", ""),
            "file": _Lines(),
            "position": 0,
            "mininterval": SECONDS_BETWEEN_LOG_LINES,
            "maxinterval": float("inf"),
            "delay": 1,
        }
    with tqdm(desc=title, total=total, initial=done, disable=not shown, smoothing=0.05, miniters=0, **options) as bar:
        yield bar


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def rounded(value: float, digits: int, whole: float = 1) -> str:
    """With more digits where fewer would pass for none or all: 0.9996 is not 1.000."""
    limits = (-whole, 0, whole)
    # Past this, a gap is only the error of floating point.
    value = round(value, MOST_DIGITS) + 0.0
    while value not in limits and round(value, digits) in limits:
        digits += 1
    return f"{value:.{digits}f}"


def in_percent(share: float, digits: int = 0) -> str:
    return rounded(share * 100, digits, 100)


def with_sign(number: str) -> str:
    return number if number.startswith("-") else f"+{number}"


def rate_with_interval(result: Mapping[str, Any]) -> str:
    low, high = result["success_ci95"]
    return f"{in_percent(result['success_rate'], 1)}% ({in_percent(low)}-{in_percent(high)})"


def score_with_interval(result: Mapping[str, Any]) -> str:
    low, high = result["score_ci95"]
    return f"{rounded(result['mean_score'], 3)} ({rounded(low, 3)}-{rounded(high, 3)})"


def rate_and_score(result: Mapping[str, Any]) -> str:
    """The success rate and, where there are any, the mean score and the count of failed episodes."""
    score = f", score {score_with_interval(result)}" if "mean_score" in result else ""
    failed = f", {result['failed_episodes']} failed" if result.get("failed_episodes") else ""
    return rate_with_interval(result) + score + failed


def results_title(played: str, result: Mapping[str, Any]) -> str:
    """The policy, what it `played`, and what a reader must know to trust the figures."""
    notes = [played, "privileged"] if result["privileged"] else [played]
    if "temperature" in result.get("decoding", {}):
        notes.append(f"temperature {result['decoding']['temperature']:g}")
    return f"{result['policy']}: {', '.join(notes)}"


def print_answer_notes(results: Mapping[str, Mapping[str, Any]], prefix: str = "") -> None:
    """What went wrong with the answers, and what they cost. `results` are by the name to show."""
    # Where kept episodes do not say which answers were cut off, all the unreadable ones are shown.
    unreadable = {
        name: result.get("unreadable_share" if result.get("malformed_share") is None else "malformed_share")
        for name, result in results.items()
    }
    truncated = {name: result.get("truncated_share") for name, result in results.items()}
    for title, shares in (("Unreadable answers", unreadable), ("Truncated answers (raise --max-tokens)", truncated)):
        if listed := [f"{name} {in_percent(share, 1)}%" for name, share in shares.items() if share]:
            print(f"{prefix}{title}:", ", ".join(listed))
    if used := [result["usage"] for result in results.values() if "usage" in result]:
        prompt, completion = (sum(usage[key] for usage in used) for key in ("prompt_tokens", "completion_tokens"))
        print(f"{prefix}Tokens used: {prompt:,} prompt, {completion:,} completion")


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    # Text keeps a name with brackets in it from being read as markup.
    table = Table(
        *(Column(Text(name), overflow="fold") for name in header),
        title=Text(title),
        title_justify="left",
        min_width=min(len(title), 78),
    )
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)
