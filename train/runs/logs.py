"""Reading a run's logs, which may be damaged."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any


def is_cut_short(rows: Sequence[dict[str, Any]], saved_steps: Sequence[int]) -> bool:
    """Whether a finished run's metrics end before its last checkpoint."""
    return not rows or rows[-1].get("step", 0) < max(saved_steps, default=0)


def readable_rows(path: Path, counter: str) -> tuple[list[dict[str, Any]], int]:
    """The whole lines that have the update's number under `counter`, and how many others there are."""
    lines, rows = path.read_bytes().splitlines() if path.exists() else [], []
    for line in lines:
        with suppress(ValueError):
            if isinstance(row := json.loads(line), dict) and isinstance(row.get(counter), int):
                rows.append(row)
    return rows, sum(bool(line.strip()) for line in lines) - len(rows)
