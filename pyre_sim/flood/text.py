"""A state as plain data and in words."""

from typing import Any

import numpy as np

from pyre_sim.flood.menu import LABELS, menu
from pyre_sim.flood.tasks import (
    ACCESS_NAMES,
    CONTROL_PER_LEVEL,
    HELICOPTERS,
    MOST_CONTROL,
    MOST_FLOOD,
    OPEN,
    STEP_LIMITS,
    STOCK_NAMES,
    WEATHER_NAMES,
    ZONES,
    exposed,
    injured_share,
    present,
    steps_left,
)

_STOCK_WORDS = ("teams", "food", "kits", "helicopters", "barriers", "seats")
_SKIES = ("clear", "rain", "storm")
_DEPTHS = ("shallow",) * 8 + ("deep",) * 2 + ("submerged",)
"""By flood level. Injuries begin at `deep`."""
_WALLS = ("bare", "banked", "walled")
"""By the levels that a zone's control holds back."""
_EXPOSED_MARKS, _INJURED_MARKS = (0, 0.6, 0.8), (0, 0.30)
_MEANINGS = {
    **{zone: f"fly seats, teams and kits to {zone}" for zone in ZONES},
    "evacuate": "fill the seats by road",
    "treat": "send the teams and kits by road",
    "feed": "send the food by road",
    "build": "put barriers in the least flooded zone with room for them",
    "wait": "do nothing",
}


def fields(percept: Any) -> dict[str, Any]:
    zones = [
        {
            "id": name,
            "population": int(percept["population"][zone]),
            "injured": int(percept["injured"][zone]),
            "flood_level": int(percept["flood"][zone]),
            "access": ACCESS_NAMES[percept["access"][zone]],
            "sheltered": int(percept["sheltered"][zone]),
            "flood_control_level": int(percept["control"][zone]),
        }
        for zone, name in enumerate(ZONES[: present(percept).sum()])
    ]
    return {
        "zones": zones,
        "resources": dict(zip(STOCK_NAMES, percept["stocks"].tolist(), strict=True)),
        "weather": WEATHER_NAMES[percept["weather"]],
        "time_step": int(percept["steps"]),
        "total_rescued": int(percept["rescued"]),
        "total_casualties": int(percept["casualties"]),
    }


def narrative(percept: Any, labelled: bool) -> str:
    known = fields(percept)
    lines = [
        f"Steps taken: {known['time_step']} of {STEP_LIMITS[percept['level']]}. Weather: {_spaced(known['weather'])}."
    ]
    lines += [
        f"Zone {zone['id']} ({_spaced(zone['access'])}): {zone['population']} people, {zone['sheltered']} sheltered, "
        f"{zone['injured']} injured. Flood {zone['flood_level']} of {MOST_FLOOD}, "
        f"control {zone['flood_control_level']} of {MOST_CONTROL}."
        for zone in known["zones"]
    ]
    lines += [
        f"In stock: {', '.join(f'{_spaced(name)} {stock}' for name, stock in known['resources'].items())}.",
        f"So far: {known['total_rescued']} rescued or healed, {known['total_casualties']} casualties.",
    ]
    if labelled:
        offered = np.array(LABELS)[menu(np.array([percept]))[1][0]]
        lines.append(f"Orders: {'; '.join(f'{label} ({_MEANINGS[label]})' for label in offered)}.")
    else:
        lines.append(
            "An order beyond the stock is void. Only barriers reach a zone that is not open without a helicopter."
        )
    return "\n".join(lines)


def brief(percept: Any, labelled: bool) -> str:
    """Coarse words and repeated names, which a small model learns from sooner than from digits."""
    stocks = percept["stocks"].tolist()
    # A label's order always fits the stock, but whoever writes a call has to know it.
    shown = [HELICOPTERS] if labelled else range(len(stocks))
    held = ", ".join(f"{_STOCK_WORDS[kind]} {stocks[kind]}" for kind in shown)
    lines = [f"{_SKIES[percept['weather']]}, {steps_left(percept)} left, {held}"]
    for zone, name in enumerate(ZONES[: present(percept).sum()]):
        road = "open" if percept["access"][zone] == OPEN else "isolated"
        lines.append(
            f"{name} {road} {_DEPTHS[percept['flood'][zone]]} {_WALLS[percept['control'][zone] // CONTROL_PER_LEVEL]}"
        )
    lines += [
        f"exposed: {_tally(exposed(percept) / np.maximum(percept['population'], 1), _EXPOSED_MARKS)}",
        f"injured: {_tally(injured_share(percept), _INJURED_MARKS)}",
    ]
    return "\n".join(lines)


def _tally(shares: Any, marks: tuple[float, ...]) -> str:
    """Each zone's name, once for each mark that its share is above."""
    return " ".join(name for name, share in zip(ZONES, shares, strict=True) for mark in marks if share > mark) or "none"


def _spaced(name: str) -> str:
    return name.replace("_", " ")
