"""A bar chart of each zone and of the stocks."""

from math import ceil
from typing import Any

from pyre_sim.flood import tasks
from pyre_sim.world import Tile

_INK, _PAPER, _EMPTY = "#d0d0d0", "#121212", "#303030"
_WATER, _WALL, _SAFE, _HURT, _STOCK = "#2f7fe0", "#c8a060", "#40b060", "#e04848", "#a0a0c0"
_ACCESS_COLOURS = (_SAFE, "#e0b030", _HURT)
_STOCK_WORDS = ("teams", "food", "kits", "helis", "barriers", "seats")
_CAPTION, _BAR = 9, 10


def draw(state: Any) -> list[list[Tile]]:
    rows = [_words(tasks.WEATHER_NAMES[state["weather"]].replace("_", " ")), []]
    for zone, name in enumerate(tasks.ZONES[: tasks.present(state).sum()]):
        access, people = state["access"][zone], state["population"][zone]
        rows += [
            _words(f"{name} {tasks.ACCESS_NAMES[access].replace('_', ' ')}", _ACCESS_COLOURS[access]),
            _bar("flood", state["flood"][zone], tasks.MOST_FLOOD, "~~", _WATER),
            _bar("control", state["control"][zone], tasks.MOST_CONTROL, "##", _WALL),
            _bar("shelter", state["sheltered"][zone], people, "^^", _SAFE),
            _bar("injured", state["injured"][zone], people, "++", _HURT),
            [],
        ]
    for word, stock, cap in zip(_STOCK_WORDS, state["stocks"], tasks.CAPS[state["level"]], strict=True):
        rows.append(_bar(word, stock, cap, "==", _STOCK))
    return [row + _words(" " * (_CAPTION + _BAR - len(row))) for row in rows]


def _words(words: str, colour: str = _INK) -> list[Tile]:
    """One letter per tile, because a GIF shows only the last character of each."""
    return [Tile(f" {letter}", colour, _PAPER) for letter in words]


def _bar(caption: str, amount: int, most: int, glyph: str, colour: str) -> list[Tile]:
    full = min(ceil(_BAR * amount / most), _BAR)
    bar = [Tile(glyph, _PAPER, colour)] * full + [Tile("  ", _INK, _EMPTY)] * (_BAR - full)
    return _words(caption.ljust(_CAPTION)) + bar
