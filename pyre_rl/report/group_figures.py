"""Each group's figures and curves over its seeds, and the differences between groups."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from pyre_rl.report.grouping import Group
from pyre_rl.report.training import AXES, MEASURES
from pyre_sim.world import Ending
from rollout.evaluation.across_seeds import Outcomes, difference_over_seeds, mean_over_seeds
from rollout.evaluation.episodes import Played

Curve = Mapping[str, Any]


def _outcomes(group: Group, played: Sequence[Played], difficulty: str) -> tuple[Outcomes, Outcomes | None]:
    """The successes, and the grades if there are any."""
    seeds = [played[place].at(difficulty) for place in group.members]
    failed, grades = np.array([seed.failed for seed in seeds]), np.array([seed.grades for seed in seeds])
    won = np.where(failed, np.nan, [seed.endings == Ending.SUCCESS for seed in seeds])
    return won, None if np.isnan(grades[~failed]).any() else np.where(failed, np.nan, grades)


def _result(won: Outcomes, grades: Outcomes | None) -> dict[str, Any]:
    success = mean_over_seeds(won, binary=True)
    result = {"success_rate": success["mean"], "success_ci95": success["ci95"]}
    if grades is not None:
        grade = mean_over_seeds(grades, binary=False)
        result |= {"mean_score": grade["mean"], "score_ci95": grade["ci95"]}
    failed = int(np.isnan(won).sum())
    return result | ({"failed_episodes": failed} if failed else {})


def _joined(curves: Sequence[Curve]) -> dict[str, Any]:
    """At the updates that all these seeds logged: the mean of each axis, and every seed's values."""
    updates = sorted(set.intersection(*({*curve["updates"]} for curve in curves)))
    places = [{update: place for place, update in enumerate(curve["updates"])} for curve in curves]

    def by_seed(key: str) -> list[list[float]] | None:
        if not all(curve[key] for curve in curves):
            return None
        return [[curve[key][at[update]] for update in updates] for curve, at in zip(curves, places, strict=True)]

    return {
        "kind": curves[0]["kind"],
        "difficulty": curves[0]["difficulty"],
        "updates": updates,
        **{axis: np.mean(values, axis=0).tolist() if (values := by_seed(axis)) else None for axis in AXES},
        **{measure: by_seed(measure) for measure in MEASURES},
    }


def _curves(policies: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    alike: dict[tuple[str, str], list[Curve]] = {}
    for policy in policies:
        for curve in policy["training"]["curves"] if policy["training"] else ():
            alike.setdefault((curve["kind"], curve["difficulty"]), []).append(curve)
    return [curve for curve in map(_joined, alike.values()) if curve["updates"]]


def group_figures(
    groups: Sequence[Group], policies: Sequence[Mapping[str, Any]], played: Sequence[Played], names: Sequence[str]
) -> dict[str, Any]:
    """The report's `groups` and `group_pairs`, at the difficulties called `names`."""
    outcomes = [{name: _outcomes(group, played, name) for name in names} for group in groups]
    described = [
        {
            "label": group.label,
            "policies": [policies[place]["label"] for place in group.members],
            "seeds": group.seeds,
            "settings": group.settings,
            "note": group.note,
            "privileged": any(policies[place]["description"]["privileged"] for place in group.members),
            "results": {name: _result(*both) for name, both in own.items()},
            "curves": _curves([policies[place] for place in group.members]),
        }
        for group, own in zip(groups, outcomes, strict=True)
    ]
    pairs = []
    for name in names:
        for (first, one), (second, other) in combinations(zip(groups, outcomes, strict=True), 2):
            (won, grades), (other_won, other_grades) = one[name], other[name]
            pair = {"difficulty": name, "first": first.label, "second": second.label}
            pairs.append(pair | difference_over_seeds(won, other_won, binary=True))
            if grades is not None and other_grades is not None:
                pairs[-1]["score"] = difference_over_seeds(grades, other_grades, binary=False)
    return {"groups": described, "group_pairs": pairs}
