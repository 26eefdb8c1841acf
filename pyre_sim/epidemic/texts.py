"""A percept in words: the narrative, the brief, and the observation's fields."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.epidemic.actions import INITIALS, Verb
from pyre_sim.epidemic.city import BREACH, CRITICAL, NAMES, SAFE, days_since_report, present, tested_recently
from pyre_sim.world import Ending

STRAINED = 0.5
"""The brief lists the hospitals with less capacity than this."""

_DONE = {Verb.ALLOCATE: "allocated a resource to", Verb.RESTRICT: "restricted", Verb.TEST: "tested"}
_ENDINGS = {
    Ending.SUCCESS: "Every district is contained.",
    Ending.DEATH: "A hospital has collapsed.",
    Ending.TIMEOUT: "Time has run out.",
}


def brief(percept: Any, remembers: bool, labelled: bool) -> str:
    """Districts under headings, each list from the highest report down. A heading with no district is left out."""
    reported, exists = percept["reported"], present(percept)
    order = np.argsort(-reported[exists], kind="stable")
    lag = min(percept["lag"], percept["steps"])
    ids = tuple(map(str, range(len(order))))
    names, initials = (NAMES, INITIALS) if labelled else (ids, ids)

    def listed(heading: str, times: NDArray[Any], words: tuple[str, ...] = names) -> list[str]:
        found = [words[district] for district in order for _ in range(int(times[district]))]
        return [" ".join([f"{heading}:", *found])] if found else []

    return "\n".join(
        [
            *([f"lag {lag}"] if lag else []),
            *listed("critical", reported > CRITICAL),
            *listed("infected", (reported >= SAFE) & (reported <= CRITICAL)),
            *listed("low", reported < SAFE),
            *listed("open", ~percept["restricted"], initials),
            *listed("strained", percept["capacity"] < STRAINED),
            *listed("tested", percept["report_age"] < lag),
            *(listed("aided", days_since_report(percept, "was_allocated")) if remembers else []),
        ]
    )


def narrative(percept: Any, remembers: bool, labelled: bool) -> str:
    lines = [
        f"Day {percept['steps']} of {percept['max_steps']}. Resources: {percept['resources']}. {message(percept)}",
        f"The districts lie in a line. Infection under {SAFE:.2f} is contained; over {CRITICAL:.2f} it drains the "
        f"hospital, which collapses at capacity {BREACH:.2f}.",
    ]
    allocations = days_since_report(percept, "was_allocated")
    for district in range(percept["districts"]):
        age = percept["report_age"][district]
        facts = [
            f"infection {percept['reported'][district]:.3f}" + (f" as of day {percept['steps'] - age}" if age else ""),
            *([f"allocations since then {allocations[district]}"] if remembers and allocations[district] else []),
            f"growth about {percept['growth_hint'][district]:.2f} a day",
            f"hospital capacity {percept['capacity'][district]:.2f}",
            f"density {percept['density'][district]:.2f}",
            "restricted" if percept["restricted"][district] else "open",
            *(["tested recently"] if tested_recently(percept)[district] else []),
        ]
        name = f" ({NAMES[district]})" if labelled else ""
        lines.append(f"District {district}{name}: {', '.join(facts)}.")
    return "\n".join(lines)


def message(percept: Any) -> str:
    """What came of the last action, and how the episode ended if it has."""
    verb, district = percept["last_verb"], percept["last_target"]
    if percept["refused"]:
        cause = f"there is no district {district}" if district >= percept["districts"] else "no resource was left"
        result = f"Nothing was done: {cause}."
    elif verb == Verb.WAIT:
        result = "You waited." if percept["steps"] else "An outbreak has begun."
    else:
        result = f"You {_DONE[verb]} district {district}."
    return f"{result} {_ENDINGS[percept['ending']]}" if percept["ending"] else result


def fields(percept: Any) -> dict[str, Any]:
    columns = {
        "district_id": np.arange(percept["districts"]),
        "reported_infection_rate": percept["reported"],
        "growth_rate_hint": percept["growth_hint"],
        "hospital_capacity_remaining": percept["capacity"],
        "population_density": percept["density"],
        "tested_recently": tested_recently(percept),
        "restriction_active": percept["restricted"],
    }
    return {
        "districts": [
            {name: column[district].item() for name, column in columns.items()}
            for district in range(percept["districts"])
        ],
        "available_resources": int(percept["resources"]),
        "current_step": int(percept["steps"]),
        "max_steps": int(percept["max_steps"]),
        "data_lag_days": int(percept["lag"]),
        "message": message(percept),
    }
