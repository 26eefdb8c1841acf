"""Fitting labels and figures to the terminal or a chart, without cutting a setting or a number in two."""

import re
from collections.abc import Sequence
from textwrap import fill

from rich.cells import cell_len
from rich.console import Console

from rollout.output.display import print_table

BETWEEN_SETTINGS = r"(?<=,) (?=[\w.-]+=)| (?=\((?:\d+ seeds?|\+\d+ more|privileged))"
BEFORE_VALUE = r"(?<==)"
BETWEEN_FIGURES = r", (?=score |\d+ failed)"
BEFORE_INTERVAL = r" (?=\()"
BORDER = 3
"""The rule and the two spaces that come with a column."""

Column = list[str]
"""From its header down."""


def wrapped(label: str, width: int) -> str:
    """Each line that is too long breaks between its settings, then before their values, and only then at spaces."""

    def break_long(text: str, at: str) -> str:
        return "\n".join(re.sub(at, "\n", line) if len(line) > width else line for line in text.split("\n"))

    lines = break_long(break_long(label, BETWEEN_SETTINGS), BEFORE_VALUE).split("\n")
    return "\n".join(fill(line, width, break_long_words="=" not in line, break_on_hyphens=False) for line in lines)


def _broken(column: Column, at: str) -> Column:
    return [re.sub(at, "\n", cell) for cell in column]


def _width(*columns: Column) -> int:
    return 1 + sum(BORDER + max(map(cell_len, "\n".join(column).split("\n"))) for column in columns)


def _layout(labels: Column, figures: Sequence[Column], width: int) -> list[list[Column]]:
    """One table with as few line breaks as will do. Failing that, several that share out the columns of figures."""
    listed = _broken(labels, BETWEEN_SETTINGS)
    stacked = [_broken(column, BETWEEN_FIGURES) for column in figures]
    narrow = [_broken(column, BEFORE_INTERVAL) for column in stacked]
    for table in ([labels, *figures], [labels, *stacked], [listed, *stacked], [listed, *narrow]):
        if _width(*table) <= width:
            return [table]
    if _width(listed, max(narrow, key=_width)) > width:
        listed = _broken(listed, BEFORE_VALUE)
    tables: list[list[Column]] = []
    for column in narrow:
        if tables and _width(*tables[-1], column) <= width:
            tables[-1].append(column)
        else:
            tables.append([listed, column])
    return tables


def print_fitted(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Each row is a label and its figures."""
    labels, *figures = map(list, zip(header, *rows, strict=True))
    for number, columns in enumerate(_layout(labels, figures, Console().width)):
        names, *lines = zip(*columns, strict=True)
        print_table("(continued)" if number else title, names, lines)
