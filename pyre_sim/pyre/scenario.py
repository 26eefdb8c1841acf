"""A user's own building, from a YAML file."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pyre_sim.errors import UsageError, one_of
from pyre_sim.pyre.difficulty import Level
from pyre_sim.pyre.plans import Plan
from pyre_sim.pyre.state import DX, DY, MAX_DOORS, MAX_EXITS, MAX_SIDE, WINDS
from pyre_sim.user_files import Settings, parse_mapping, read_text, validated

MARKS = "#.dDEO@*"
MAX_STEPS = 10_000
Place = tuple[int, int]


def _drawing(given: Any) -> Any:
    if given is None:
        raise UsageError("is empty. Write 'map: |' before the rows, or YAML takes each # for a comment")
    return "\n".join(map(str, given)) if isinstance(given, list) else given


class ScenarioFile(Settings):
    map: Annotated[str, BeforeValidator(_drawing)]
    spread: float = Field(0.25, ge=0, le=1)
    humidity: float = Field(0.25, ge=0, le=1)
    wind: Annotated[str, BeforeValidator(lambda wind: one_of(wind, WINDS, "wind"))] = "CALM"
    max_steps: int = Field(150, ge=1, le=MAX_STEPS)


class _Map:
    """The rows of a map, and where in the file each cell was written."""

    def __init__(self, drawing: str, text: str, path: Path) -> None:
        self.rows = [row.strip() for row in drawing.split("\n") if row.strip()]
        self._lines = text.split("\n")
        self._path = path

    def places(self, marks: str) -> list[Place]:
        return [(x, y) for y, row in enumerate(self.rows) for x, mark in enumerate(row) if mark in marks]

    def error(self, problem: str, at: Place | None = None) -> UsageError:
        return UsageError(f"{self._path}{self._position(*at) if at else ''}: {problem}")

    def _position(self, x: int, y: int) -> str:
        heading = next((n for n, line in enumerate(self._lines) if line.strip().lower().startswith("map")), 0)
        row = 0
        for number, line in enumerate(self._lines[heading + 1 :], heading + 2):
            if self.rows[row] in line:
                if row == y:
                    return f", line {number}, column {line.index(self.rows[row]) + x + 1}"
                row += 1
        return f", map row {y + 1}, cell {x + 1}"


def _check_shape(drawn: _Map) -> None:
    if not drawn.rows:
        raise drawn.error("the map is empty")
    if len(drawn.rows) > MAX_SIDE:
        raise drawn.error(f"the map has {len(drawn.rows)} rows; the limit is {MAX_SIDE}", (0, MAX_SIDE))
    width = len(drawn.rows[0])
    for y, row in enumerate(drawn.rows):
        for x, mark in enumerate(row[:MAX_SIDE]):
            if mark not in MARKS:
                raise drawn.error(f"unknown character {mark!r} in the map. Valid: {' '.join(MARKS)}", (x, y))
        if len(row) > MAX_SIDE:
            raise drawn.error(f"this row has {len(row)} cells; the limit is {MAX_SIDE}", (MAX_SIDE, y))
        if len(row) != width:
            raise drawn.error(
                f"the map is ragged: this row has {len(row)} cells, the first {width}", (min(len(row), width), y)
            )
    for marks, name, limit in (("@", "start", 1), ("dD", "doors", MAX_DOORS), ("E", "exits", MAX_EXITS)):
        if len(found := drawn.places(marks)) > limit:
            raise drawn.error(f"a map may have at most {limit} {name}", found[limit])


def _cells_with_a_way_out(drawn: _Map) -> set[Place]:
    unreached = set(drawn.places(".dD@*"))
    reached = drawn.places("E")
    for x, y in reached:
        fresh = unreached & {(x + dx, y + dy) for dx, dy in zip(DX, DY, strict=True)}
        unreached -= fresh
        reached.extend(fresh)
    return set(reached)


def _with_starts_marked(drawn: _Map) -> list[str]:
    """The rows with `@` wherever the agent may start."""
    if not drawn.places("E"):
        raise drawn.error("the map has no exit: mark one with E")
    escapable = _cells_with_a_way_out(drawn)
    if start := drawn.places("@"):
        if start[0] not in escapable:
            raise drawn.error("no exit can be reached from the start", start[0])
        return drawn.rows
    starts = escapable & set(drawn.places("."))
    if not starts:
        raise drawn.error("no exit can be reached from any floor cell", drawn.places("E")[0])
    return [
        "".join("@" if (x, y) in starts else mark for x, mark in enumerate(row)) for y, row in enumerate(drawn.rows)
    ]


def read_scenario(path: Path) -> tuple[Plan, Level]:
    text = read_text(path)
    scenario = validated(ScenarioFile, parse_mapping(text, str(path)), str(path))
    drawn = _Map(scenario.map, text, path)
    _check_shape(drawn)
    fires, wind = 0 if drawn.places("*") else 1, WINDS.index(scenario.wind)
    return Plan(_with_starts_marked(drawn), starts="@", doors_as_drawn=True), Level(
        fires=(fires, fires),
        spread=(scenario.spread, scenario.spread),
        humidity=(scenario.humidity, scenario.humidity),
        winds=(wind, wind),
        max_steps=scenario.max_steps,
        plans=(0, 0),
    )
