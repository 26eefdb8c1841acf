"""How often `compare`'s intervals hold the true value, in simulated experiments. docs/compare.md has the table.

A seed's skill and an episode's ease add on the probit scale, so the true mean is known exactly. The control is the
interval that takes the seeds' mean outcome in each episode, and so covers episodes only.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import product
from math import hypot
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from rollout.evaluation.across_seeds import Outcomes, difference_over_seeds, mean_over_seeds

SPREADS = {"none": (0.0, 0.0), "small": (0.15, 0.0), "large": (0.6, 0.0), "collapse": (0.15, 0.25)}
"""The standard deviation of a seed's skill, and the chance that a seed learns nothing."""
COLLAPSED_RATE = 0.05
GRADE_NOISE = 0.5
AGAINST = ("nothing", "a script", "as many seeds", "5 seeds")


class Method(NamedTuple):
    seeds: int
    spread: str
    rate: float
    """Of the seeds that do not collapse."""

    @property
    def truth(self) -> float:
        collapse = SPREADS[self.spread][1]
        return (1 - collapse) * self.rate + collapse * COLLAPSED_RATE

    def play(self, ease: Outcomes, binary: bool, rng: np.random.Generator) -> Outcomes:
        deviation, collapse = SPREADS[self.spread]
        rates = np.where(rng.random(self.seeds) < collapse, COLLAPSED_RATE, self.rate)
        noise = 1.0 if binary else GRADE_NOISE
        # A grade is the normal distribution function of its sum, which adds a unit of variance.
        skill = ndtri(rates) * hypot(deviation, 1.0, noise, 0.0 if binary else 1.0)
        skill += rng.normal(0, deviation, self.seeds)
        sums = skill[:, None] + ease + rng.normal(0, noise, (self.seeds, len(ease)))
        return (sums > 0).astype(float) if binary else ndtr(sums)


class Coverage(NamedTuple):
    covered: float
    width: float
    control_covered: float
    control_width: float


def simulate(method: Method, against: str, episodes: int, binary: bool, trials: int, seed: int = 0) -> Coverage:
    rng = np.random.default_rng([seed, method.seeds, episodes])
    other = {
        "nothing": None,
        "a script": Method(1, "none", 0.7),
        "as many seeds": method,
        "5 seeds": Method(5, "small", 0.7),
    }[against]
    truth = method.truth - (other.truth if other else 0)

    def interval(groups: list[Outcomes]) -> list[float]:
        if other:
            return difference_over_seeds(groups[0], groups[1], binary=binary)["ci95"]
        return mean_over_seeds(groups[0], binary=binary)["ci95"]

    rows = []
    for _ in range(trials):
        ease = rng.normal(size=episodes)
        groups = [each.play(ease, binary, rng) for each in (method, other) if each]
        both = interval(groups), interval([group.mean(axis=0, keepdims=True) for group in groups])
        rows.append([figure for low, high in both for figure in (low <= truth <= high, high - low)])
    return Coverage(*np.mean(rows, axis=0).tolist())


def cells(spread: str, seeds: int, trials: int) -> Iterator[tuple[str, Coverage]]:
    for against, episodes, rate, binary in product(AGAINST, (50, 300), (0.5, 0.97), (True, False)):
        name = f"{'success' if binary else 'grade'} near {rate} against {against}, {episodes} episodes"
        yield name, simulate(Method(seeds, spread, rate), against, episodes, binary, trials)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="experiments per cell")
    parser.add_argument("--cells", action="store_true", help="print every cell too")
    arguments = parser.parse_args()
    print("| Seed spread | Seeds | Mean coverage | Lowest | Episodes only: mean | Lowest | Width ratio |")
    print("|---|---|---|---|---|---|---|")
    for spread, seeds in product(SPREADS, (2, 3, 5)):
        found = dict(cells(spread, seeds, arguments.trials))
        covered, width, control, control_width = np.array(list(found.values())).T
        shares = " | ".join(f"{share:.1%}" for share in (covered.mean(), covered.min(), control.mean(), control.min()))
        print(f"| {spread} | {seeds} | {shares} | {np.median(width / control_width):.1f} |", flush=True)
        for name, cell in found.items() if arguments.cells else ():
            print(
                f"    {cell.covered:.1%} {cell.width:.3f} ({cell.control_covered:.1%} {cell.control_width:.3f}) {name}"
            )


if __name__ == "__main__":
    main()
