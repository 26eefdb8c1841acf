"""Whether training against the adversary helps on ordinary episodes: `python scripts/adversary_training.py OUT`.

Trains the shipped `ppo` with and without it, for as many world steps, and compares the two groups of seeds.
Runs that have finished are kept, so the same command with more seeds goes on from there.
"""

from argparse import ArgumentParser
from pathlib import Path

import pyre_rl
from pyre_rl import cli
from train.runs.folder import RunFolder

KINDS = ("mix", "adversarial")


def trained(out: Path, kind: str, seed: int, updates: int) -> Path:
    run = out / f"{kind}-{updates}-seed{seed}"
    folder = RunFolder(run)
    if not (folder.holds_a_run() and folder.record().get("finished")):
        settings = {"seed": seed, "curriculum.kind": kind, "trainer.max_steps": updates}
        pyre_rl.train("ppo", run, set=settings | {"evaluation": {"episodes": 0, "validate_every": 0}}, resume=True)
    return run


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--updates", type=int, default=50)
    parser.add_argument("--episodes", type=int, default=2000, help="held-out, for each difficulty")
    given = parser.parse_args()
    runs = [trained(given.out, kind, seed, given.updates) for seed in range(given.seeds) for kind in KINDS]
    played = "--difficulty", "hard,extreme", "--episodes", given.episodes
    cli.main(list(map(str, ["compare", *runs, *played, "--out", given.out / "report.html", "--overwrite"])))


if __name__ == "__main__":
    main()
