"""Reading a run's logs for a resume, which goes on even if they are damaged."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any


def readable_rows(path: Path, counter: str) -> tuple[list[dict[str, Any]], int]:
    """The whole lines that have the update's number under `counter`, and how many others there are."""
    lines, rows = path.read_bytes().splitlines() if path.exists() else [], []
    for line in lines:
        with suppress(ValueError):
            if isinstance(row := json.loads(line), dict) and isinstance(row.get(counter), int):
                rows.append(row)
    return rows, sum(bool(line.strip()) for line in lines) - len(rows)
