"""Markdown for Hub cards, in which a user's text stays text."""

import re
from collections.abc import Sequence

from rollout.prompts.settings import PromptSettings

_SPECIAL = re.compile(r"[\\`*_\[\]<>|&#!~$]")


def plain(text: object) -> str:
    return _SPECIAL.sub(lambda found: f"\\{found[0]}", " ".join(str(text).split()))


def table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    lines = [[*map(plain, header)], ["---"] * len(header), *([*map(plain, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def code(language: str, text: str) -> str:
    """Fenced with more backticks than the text has in a row."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip()}\n{fence}"


def wording(prompt: PromptSettings) -> list[str]:
    """The sections that show a user's own system prompt and template."""
    given = {"The system prompt:": prompt.system, "The prompt's template:": prompt.template}
    return [part for title, text in given.items() if text is not None for part in (title, code("text", text))]
