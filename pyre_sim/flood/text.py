"""A state as plain data and in words."""

from typing import Any

from pyre_sim.flood.tasks import ACCESS_NAMES, STOCK_NAMES, WEATHER_NAMES, ZONES, present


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
    return str(fields(percept))


brief = narrative
