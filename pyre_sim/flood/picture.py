"""Each zone from the side: the road in, the barriers, houses in the water, and a hill with its shelter."""

from math import ceil
from typing import Any

from pyre_sim.flood import tasks
from pyre_sim.world import Tile

_INK, _PAPER = "#d0d0d0", "#121212"
_WATER, _SUNKEN = Tile("~~", "#87c3ff", "#1f62b0"), Tile("::", "#174a87", "#4680c0")
_HOUSE, _BARRIER = Tile("::", "#ffd98a", "#5c667d"), Tile("##", "#7a5c28", "#d2b074")
_HILL, _SHELTER = Tile("  ", _INK, "#27503c"), Tile("/^", "#0c2c1c", "#47c289")
_ROOM = Tile("  ", _INK, "#16382a")
_AT_RISK, _SHELTERED = Tile(" o", _PAPER, "#ffc457"), Tile(" o", _PAPER, "#5fdca0")
_INJURED = Tile(" +", "#ffffff", "#e04848")
_SKIES = ("#27406b", "#222c3e", "#241f38")
_RAIN = ("  ", " '", " /")
_ROAD = Tile("==", "#5fdca0", "#4a5468")
_ROAD_ENDS = (_ROAD, Tile(" X", _PAPER, "#ffc457"), Tile(" X", "#ffffff", "#e04848"))
"""By access."""

# Columns. A row is two levels of water, and a figure is a tenth of the zone's people.
_ROADWAY, _WALL, _HOUSES, _UPLAND = range(3), range(3, 5), (6, 7, 9, 10, 12, 13, 15, 16, 18, 19), range(21, 26)
_WIDTH, _LEVELS_PER_ROW = _UPLAND.stop, 2
_DEPTH = tasks.MOST_FLOOD // _LEVELS_PER_ROW
_ROOF, _HEIGHT = _DEPTH + 1, _DEPTH + 3


def draw(state: Any) -> list[list[Tile]]:
    return [row for zone in range(tasks.present(state).sum()) for row in (_caption(state, zone), *_town(state, zone))]


def _caption(state: Any, zone: int) -> list[Tile]:
    """The zone's name, and a gauge with a tile for each level of water."""
    blank, level = Tile("  ", _INK, _PAPER), int(state["flood"][zone])
    gauge = [Tile("==", "#2f86d6", "#2f86d6")] * level + [Tile(" .", "#606060", _PAPER)] * (tasks.MOST_FLOOD - level)
    row = [Tile(f" {tasks.ZONES[zone]}", "#ffffff", _PAPER), blank, *gauge]
    return row + [blank] * (_WIDTH - len(row))


def _town(state: Any, zone: int) -> list[list[Tile]]:
    weather, access = state["weather"], state["access"][zone]
    tiles = {(x, y): _HOUSE for x in _HOUSES for y in range(_ROOF)}
    for y in range(ceil(state["flood"][zone] / _LEVELS_PER_ROW)):
        tiles |= {(x, y): _SUNKEN if x in _HOUSES else _WATER for x in range(_WIDTH)}
    tiles |= {(x, y): _BARRIER for x in _WALL for y in range(state["control"][zone])}
    tiles |= {(x, y): _HILL for x in _UPLAND for y in range(_DEPTH)}
    tiles |= {(x, y): _ROOM for x in _UPLAND for y in (_DEPTH, _ROOF)}
    tiles |= {(x, _HEIGHT - 1): _SHELTER for x in _UPLAND}
    tiles |= {(x, _DEPTH): _ROAD for x in _ROADWAY[: 1 if access == tasks.AIR_ONLY else None]}
    tiles[_ROADWAY[1], _DEPTH] = _ROAD_ENDS[access]
    tiles |= _people(state, zone)

    def sky(x: int, y: int) -> Tile:
        return Tile("  " if (x + 2 * y) % 5 else _RAIN[weather], "#8fa8cf", _SKIES[weather])

    return [[tiles.get((x, y)) or sky(x, y) for x in range(_WIDTH)] for y in reversed(range(_HEIGHT))]


def _people(state: Any, zone: int) -> dict[tuple[int, int], Tile]:
    """Those at risk stand on the roofs, and the rest under the shelter. The injured may be either."""
    figures, people = len(_HOUSES), state["population"][zone]
    at_risk = ceil(figures * tasks.exposed(state)[zone] / people)
    injured = ceil(figures * state["injured"][zone] / people)
    on_roofs = [((x, _ROOF), _AT_RISK) for x in _HOUSES[:at_risk]]
    on_hill = [((x, y), _SHELTERED) for y in (_DEPTH, _ROOF) for x in _UPLAND][: figures - at_risk]
    return {place: _INJURED if figure < injured else tile for figure, (place, tile) in enumerate(on_roofs + on_hill)}
