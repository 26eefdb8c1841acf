"""The report's tables as CSV and LaTeX, and the words that every form of them shares."""

import csv
from collections.abc import Callable, Iterator, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from rollout.output import durable
from rollout.output.display import in_percent, rounded

Report = Mapping[str, Any]
MEASURE_KEYS = {"success": ("success_rate", "success_ci95"), "score": ("mean_score", "score_ci95")}
LATEX_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"{}`", "-": "-{}"}
    # After the end of a row, LaTeX would read these as its options.
    | {"[": "{[}", "*": "{*}"}
)


def members_of(report: Report, group: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    by_label = {policy["label"]: policy for policy in report["policies"]}
    return [by_label[label] for label in group["policies"]]


def seeds_text(group: Mapping[str, Any]) -> str:
    """What follows a group's label."""
    count = len(group["seeds"])
    notes = [f"{count} seed{'s' if count > 1 else ''}"] if count else []
    if group["privileged"]:
        notes.append("privileged")
    return f" ({', '.join(notes)})" if notes else ""


def what_intervals_cover(report: Report) -> str:
    counts = {len(group["seeds"]) for group in report["groups"]}
    episodes = f"the sampling of {report['episodes']:,} episodes"
    if max(counts) < 2:
        return f"95% intervals cover {episodes} only, not the variation between training seeds."
    alone = " For a run with one seed, they cover episodes only." if 1 in counts else ""
    return f"95% intervals cover the variation between training seeds and {episodes}.{alone}"


def uncounted_runs(report: Report) -> list[str]:
    apart = [group for group in report["groups"] if group["note"]]
    return [f"{group['label']} {group['note']}, so it is not counted as a seed." for group in apart]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Row(NamedTuple):
    names: list[Any]
    difficulty: str
    success: Estimate
    grade: Estimate | None


class Table(NamedTuple):
    header: list[str]
    """Of the `names`."""
    rows: list[Row]
    signed: bool = False


def _row(names: list[Any], difficulty: str, result: Mapping[str, Any]) -> Row:
    grade = Estimate(result["mean_score"], *result["score_ci95"]) if "mean_score" in result else None
    return Row(names, difficulty, Estimate(result["success_rate"], *result["success_ci95"]), grade)


def _results(report: Report) -> Table:
    rows = [
        _row([group["label"], len(group["seeds"]) or "", "yes" if group["privileged"] else "no"], *result)
        for group in report["groups"]
        for result in group["results"].items()
    ]
    return Table(["group", "seeds", "privileged"], rows)


def _seeds(report: Report) -> Table:
    rows = [
        _row([group["label"], seed, policy["label"]], *result)
        for group in report["groups"]
        for seed, policy in zip(group["seeds"] or [""], members_of(report, group), strict=True)
        for result in policy["results"].items()
    ]
    return Table(["group", "seed", "policy"], rows)


def _differences(report: Report) -> Table:
    def estimate(gap: Mapping[str, Any]) -> Estimate:
        return Estimate(gap["difference"], *gap["ci95"])

    rows = [
        Row([pair["first"], pair["second"]], pair["difficulty"], estimate(pair), grade and estimate(grade))
        for pair in report["group_pairs"]
        for grade in [pair.get("score")]
    ]
    return Table(["first", "second"], rows, signed=True)


TABLES: dict[str, Callable[[Report], Table]] = {"results": _results, "seeds": _seeds, "differences": _differences}


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def as_csv(table: Table) -> str:
    measures = ["success", "grade"] if any(row.grade for row in table.rows) else ["success"]
    names = [f"{measure}_difference" if table.signed else measure for measure in measures]
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow([*table.header, "difficulty", *(name + part for name in names for part in ("", "_low", "_high"))])
    for row in table.rows:
        grade = row.grade or ("", "", "") if "grade" in measures else ()
        writer.writerow(map(_inert, [*row.names, row.difficulty, *row.success, *grade]))
    return text.getvalue()


def _latex_text(cell: Any) -> str:
    return " ".join(str(cell).split()).translate(LATEX_ESCAPES)


def _latex_estimate(estimate: Estimate | None, percent: bool, signed: bool) -> str:
    if estimate is None:
        return ""
    value, low, high = (in_percent(each, 1) if percent else rounded(each, 3) for each in estimate)
    sign = "+" if signed and estimate.value > 0 else ""
    return rf"${sign}{value}$ {{\scriptsize $[{low}, {high}]$}}"


def _latex_rows(table: Table, difficulties: Sequence[str], measure: str) -> Iterator[list[str]]:
    wide: dict[tuple[Any, ...], dict[str, str]] = {}
    for row in table.rows:
        cell = _latex_estimate(getattr(row, measure), measure == "success", table.signed)
        wide.setdefault(tuple(row.names), {})[row.difficulty] = cell
    return ([*map(_latex_text, names), *(cells[name] for name in difficulties)] for names, cells in wide.items())


def as_latex(table: Table, difficulties: Sequence[str], notes: Sequence[str]) -> str:
    """A `tabular` for `\\input`, with a column per difficulty, and a block of rows per measure."""
    titles = {"success": r"Success (\%)", "grade": "Grade (0 to 1)"}
    if table.signed:
        titles = {"success": "Success, first minus second (points)", "grade": "Grade, first minus second"}
    header = [*map(str.capitalize, table.header), *map(_latex_text, difficulties)]
    columns = "l" * len(table.header) + "r" * len(difficulties)
    lines = [" ".join(["%", *note.split()]) for note in (r"Needs \usepackage{booktabs}.", *notes)]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", " & ".join(header) + r" \\"]
    for measure, title in titles.items():
        if any(getattr(row, measure) for row in table.rows):
            lines += [r"\midrule", rf"\multicolumn{{{len(header)}}}{{l}}{{\emph{{{title}}}}} \\"]
            lines += [" & ".join(cells) + r" \\" for cells in _latex_rows(table, difficulties, measure)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def write_table(name: str, report: Report, target: Path) -> bool:
    """False if the report has nothing to put in it."""
    table = TABLES[name](report)
    if not table.rows:
        return False
    cover = "Intervals are 95%, and cover episodes only." if name == "seeds" else what_intervals_cover(report)
    notes = [cover, *report["notes"], *uncounted_runs(report)]
    text = as_csv(table) if target.suffix == ".csv" else as_latex(table, report["difficulties"], notes)
    # Without a byte order mark, Excel reads anything but ASCII in the system's own encoding.
    encoding = "utf-8-sig" if target.suffix == ".csv" and not text.isascii() else "utf-8"
    with durable.replacing(target) as staged:
        staged.write_text(text, encoding=encoding, newline="")
    return True
