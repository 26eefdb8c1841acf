"""The flood, explained."""

from collections.abc import Iterator
from typing import Any

from pyre_rl.viewer.worlds.base import Control, Guide, Json, Verdict, counted
from pyre_sim.flood import grader, orders, relief, tasks, weather
from pyre_sim.flood.tasks import BARRIERS, FOOD, HELICOPTERS, KITS, SEATS, TEAMS, ZONES
from pyre_sim.world import Ending, as_actions

_UNITS = ("team", "food unit", "kit", "helicopter", "barrier", "evacuation seat")
_STOCKS = ("teams", "food", "kits", "helicopters", "barriers", "seats")
_CARGO = (SEATS, TEAMS, KITS, FOOD)
"""What needs an open road or a helicopter."""
_SPOKEN_ORDER = (HELICOPTERS, *_CARGO, BARRIERS)
_EFFECTS = (
    f"each rescues {relief.RESCUED_PER_TEAM} injured, or {relief.RESCUED_PER_FLOWN_TEAM} if flown",
    "earns reward, and no grade",
    f"each heals {relief.HEALED_PER_KIT} injured",
    "reaches any zone, and flies once",
    f"every {tasks.CONTROL_PER_LEVEL} slow the rise by a level",
    "each evacuates a person to the shelter",
)
_NOT_BY_AIR = "Without a helicopter"
_MENU = {
    **{zone: (f"Fly to zone {zone}", zone.lower(), "By helicopter, which flies once") for zone in ZONES},
    "evacuate": ("Evacuate by road", "e", _NOT_BY_AIR),
    "treat": ("Treat by road", "t", _NOT_BY_AIR),
    "feed": ("Feed by road", "f", _NOT_BY_AIR),
    "build": ("Build", "d", _NOT_BY_AIR),
    "wait": ("Wait", "Space", _NOT_BY_AIR),
}
"""By label: its words, key and heading."""
_NOT_OFFERED = {
    "evacuate": "everyone there is sheltered",
    "treat": "nobody there is injured",
    "feed": "no food is left",
}
_PARTS = {
    "survival": "people unhurt",
    "casualty_control": "few casualties",
    "flood_control": "low water",
    "equity": "fairness between zones",
    "shelter": "people sheltered",
}


class FloodGuide(Guide):
    def goal(self, episodes: Any) -> str:
        level = episodes.states["level"][0]
        *others, last = _PARTS.values()
        return (
            f"Have a grade of at least {tasks.TARGETS[level]:.2f} after {tasks.STEP_LIMITS[level]} steps. "
            f"It falls as the water rises, and counts {', '.join(others)} and {last}."
        )

    def scene(self, episodes: Any) -> Json:
        state = episodes.states[0]
        zones = [
            {
                "name": name,
                "access": tasks.ACCESS_NAMES[state["access"][zone]],
                "people": int(state["population"][zone]),
                **{field: int(state[field][zone]) for field in ("sheltered", "injured", "flood", "control")},
            }
            for zone, name in enumerate(ZONES[: tasks.present(state).sum()])
        ]
        stocks = zip(_STOCKS, orders.MAPS, state["stocks"].tolist(), _EFFECTS, strict=True)
        return {
            "zones": zones,
            "stocks": [dict(zip(("name", "map", "held", "effect"), stock, strict=True)) for stock in stocks],
            "weather": tasks.WEATHER_NAMES[state["weather"]],
            "casualties": int(state["casualties"]),
            "steps": int(tasks.STEP_LIMITS[state["level"]]),
            "target": float(tasks.TARGETS[state["level"]]),
            "most_flood": tasks.MOST_FLOOD,
            "harmful_flood": weather.HARMFUL_FLOOD,
            "most_control": tasks.MOST_CONTROL,
        }

    def actions(self, episodes: Any) -> list[Control]:
        state, controls = episodes.states[0], []
        for label, (action, possible) in self._offers(episodes).items():
            if label in ZONES[tasks.present(state).sum() :]:
                continue
            words, key, group = _MENU[label]
            if not possible:
                words += f" ({_why_not_offered(label, state)})"
            elif action:
                order = _unpacked(action)
                zone = int(order.any(axis=0).argmax())
                load = order[:, zone]
                words += f" with {_load(load, _CARGO)}" if label in ZONES else f": {_load(load)} to zone {ZONES[zone]}"
            controls.append(Control(action if possible else None, words, key, possible, group))
        return controls

    def words(self, action: int, episodes: Any) -> str:
        loads = zip(ZONES, _unpacked(action).T, strict=True)
        return "; ".join(f"To zone {zone}: {_load(load)}" for zone, load in loads if load.any()) or "Wait"

    def feedback(self, before: Any, action: int, after: Any) -> str | None:
        state, order = before.states[0], _unpacked(action)
        if faults := list(_faults(state, order)):
            return f"The whole order was void, and nothing was sent: {'; '.join(faults)}."
        wasted = [line for zone in range(len(ZONES)) for line in _wasted(state, zone, order[:, zone])]
        only_food = order[FOOD].any() and not order[[TEAMS, KITS, BARRIERS, SEATS]].any()
        if only_food and not wasted:
            return "The food arrived, but food changes nothing in a zone, so the step counts as idle."
        return " ".join(wasted) or None

    def verdict(self, episodes: Any) -> Verdict:
        states, met = episodes.states, episodes.endings[0] == Ending.SUCCESS
        earned = {name: grader.WEIGHTS[name] * part[0] for name, part in grader.parts(states).items()}
        parts = ", ".join(f"{_PARTS[name]} {earned[name]:.3f} of {most:.2f}" for name, most in grader.WEIGHTS.items())
        reason = (
            f"The final grade is {grader.grade(states)[0]:.4f}, which {'reaches' if met else 'is below'} "
            f"the target of {tasks.TARGETS[states['level'][0]]:.2f}: {parts}."
        )
        if met:
            return Verdict("Target reached", reason)
        weakest = max(earned, key=lambda name: grader.WEIGHTS[name] - earned[name])
        return Verdict("Target missed", f"{reason} The part that lost most is {_PARTS[weakest]}.")


def _unpacked(action: int) -> orders.Orders:
    return orders.unpack(as_actions([action]))[0]


def _load(amounts: Any, stocks: tuple[int, ...] = _SPOKEN_ORDER) -> str:
    return ", ".join(counted(int(amounts[stock]), _UNITS[stock]) for stock in stocks if amounts[stock])


def _why_not_offered(label: str, state: Any) -> str:
    if label in ZONES:
        return "nobody there needs it" if state["stocks"][HELICOPTERS] else "no helicopter is left"
    if label == "build":
        return "no zone has room" if state["stocks"][BARRIERS] else "no barrier is left"
    has_road = (tasks.present(state) & (state["access"] == tasks.OPEN)).any()
    return _NOT_OFFERED[label] if has_road else "no road is open"


def _faults(state: Any, order: orders.Orders) -> Iterator[str]:
    """What voids the whole order."""
    for unit, asked, held in zip(_UNITS, order.sum(axis=1).tolist(), state["stocks"].tolist(), strict=True):
        if asked > held:
            yield f"it asked for {counted(asked, unit)}, and the stock was {held:,}"
    for zone, sent, exists in zip(ZONES, order.T, tasks.present(state), strict=True):
        if sent.any() and not exists:
            yield f"there is no zone {zone}"


def _wasted(state: Any, zone: int, sent: Any) -> Iterator[str]:
    """What a valid order sent to one zone for nothing."""
    name, cargo = f"Zone {ZONES[zone]}", _load(sent, _CARGO)
    if cargo and state["access"][zone] != tasks.OPEN and not sent[HELICOPTERS]:
        yield f"{name} has no open road and got no helicopter, so {cargo} did not arrive."
    else:
        if (sent[TEAMS] or sent[KITS]) and not state["injured"][zone]:
            yield f"{name} had nobody injured for {_load(sent, (TEAMS, KITS))} to help."
        if sent[SEATS] and not tasks.exposed(state)[zone]:
            yield f"{name} had nobody left to evacuate."
    if sent[HELICOPTERS] and not cargo:
        yield f"{name} got a helicopter with nothing aboard."
    if (spare := int(sent[BARRIERS] + state["control"][zone]) - tasks.MOST_CONTROL) > 0:
        yield f"{name} holds {tasks.MOST_CONTROL} barriers at most, so it lost {counted(spare, 'barrier')}."


GUIDE = FloodGuide
