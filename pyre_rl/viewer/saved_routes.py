"""The routes to what is on disk: saved episodes, and runs."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from pyre_rl.viewer.live import Json
from pyre_rl.viewer.named_paths import Missing
from pyre_rl.viewer.paging import page_of
from pyre_rl.viewer.pairs import Outcome, Pairs
from pyre_rl.viewer.recording import Entry, replayed
from pyre_rl.viewer.replay_index import ReplayIndex
from pyre_rl.viewer.responses import json_response
from pyre_rl.viewer.runs.index import RunIndex


class _Filters(BaseModel):
    start: int = Field(default=0, ge=0)
    episode: int | None = None
    """Asks for the page that has it."""
    difficulty: str | None = None
    ending: str | None = None
    seed: int | None = None
    beside: str | None = None
    """A second file's key."""
    beside_ending: str | None = None
    outcome: Outcome | None = None


def _line(entries: list[Entry], number: int) -> Json:
    return {"number": number} | {name: value for name, value in entries[number]._asdict().items() if name != "load"}


def _episodes(entries: list[Entry], others: list[Entry], asked: _Filters) -> Json:
    pairs = Pairs(entries, others)
    partners = [None if number is None else others[number].ending for number in pairs.partners]
    found = [
        number
        for number, entry in enumerate(entries)
        if asked.difficulty in (None, entry.difficulty)
        and asked.ending in (None, entry.ending)
        and asked.seed in (None, entry.seed)
        and asked.beside_ending in (None, partners[number])
    ]
    kept = [number for number in found if asked.outcome is None or pairs.has(number, asked.outcome)]
    page, place = page_of(kept, asked.start, asked.episode)
    episodes = [
        _line(entries, number) | {"beside": None if (other := pairs.partners[number]) is None else _line(others, other)}
        for number in page
    ]
    difficulties = list(dict.fromkeys(entry.difficulty for entry in entries))
    return place | {"difficulties": difficulties, "outcomes": pairs.counts(found), "episodes": episodes}


def add_saved(router: APIRouter, index: ReplayIndex) -> None:
    @router.get("/viewer/api/saved")
    def files() -> Response:
        return json_response(index.listing())

    @router.get("/viewer/api/saved/{key}")
    def episodes(key: str, asked: Annotated[_Filters, Query()]) -> Response:
        others: list[Entry] = []
        if asked.beside:
            with index.opened(asked.beside) as entries:
                others = entries
        with index.opened(key) as entries:
            return json_response(_episodes(entries, others, asked))

    @router.get("/viewer/api/saved/{key}/{number}")
    def episode(key: str, number: int) -> Response:
        with index.opened(key) as entries:
            if not 0 <= number < len(entries):
                raise Missing(f"there is no episode {number}: the file has {len(entries)}")
            return json_response(replayed(entries[number].load()))


def add_runs(router: APIRouter, index: RunIndex) -> None:
    @router.get("/viewer/api/runs")
    def runs() -> Response:
        return json_response(index.listing())

    @router.get("/viewer/api/runs/{key}")
    def overview(key: str, metrics: str = "") -> Response:
        """`metrics` has a line for each one to chart beside the usual ones."""
        with index.opened(key) as run:
            return json_response(run.overview(metrics.splitlines()))

    @router.get("/viewer/api/runs/{key}/groups")
    def groups(
        key: str,
        rubric: str | None = None,
        action: str | None = None,
        update: int | None = None,
        group: int | None = None,
    ) -> Response:
        with index.opened(key) as run:
            return json_response(run.groups(rubric, action, update, group))

    @router.get("/viewer/api/runs/{key}/groups/{update}/{number}")
    def group(key: str, update: int, number: int) -> Response:
        with index.opened(key) as run:
            return json_response(run.group(update, number))

    @router.get("/viewer/api/runs/{key}/groups/{update}/{number}/{line}")
    def messages(key: str, update: int, number: int, line: int) -> Response:
        with index.opened(key) as run:
            return json_response(run.messages(update, number, line))
