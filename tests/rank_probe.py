"""Runs `python -m train` on one rank, and reports what that rank played, wrote and ended with."""

import hashlib
import json
import os
import runpy
import signal
import sys
from pathlib import Path

from train.pool import Pool
from train.runs import driver

report_folder, stop_at = Path(os.environ["PROBE_FOLDER"]), int(os.environ.get("PROBE_STOP_AT", 0))
rank = int(os.environ["RANK"])
out = sys.argv[sys.argv.index("--out") + 1]
report = {"decisions": [], "stages": [], "ended": [], "wrote": []}
real_advance, real_run = Pool.advance, driver.run_training


def advance(pool, actions, fork_steps):
    before = pool.episodes.seeds.tolist()
    report["decisions"] += zip(before, pool.episodes.steps.tolist(), strict=True)
    real_advance(pool, actions, fork_steps)
    report["stages"].append(pool.curriculum.stage)
    report["ended"].append(before != pool.episodes.seeds.tolist())
    if rank == 1 and len(report["stages"]) == stop_at:
        os.kill(os.getpid(), signal.SIGTERM)


def run_training(*arguments, **options):
    learner = real_run(*arguments, **options)
    trainer = learner.trainer
    weights = b"".join(weight.detach().numpy().tobytes() for weight in trainer.model.parameters())
    report.update(world_size=trainer.args.world_size, weights=hashlib.sha256(weights).hexdigest())
    return learner


def audit(event, details):
    writes = event in ("os.mkdir", "os.rename", "os.remove") or (
        event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
    )
    if writes and str(details[0]).startswith(out):
        report["wrote"].append(str(details[0]))


Pool.advance, driver.run_training = advance, run_training
sys.addaudithook(audit)
try:
    runpy.run_module("train", run_name="__main__")
finally:
    (report_folder / f"rank-{rank}.json").write_text(json.dumps(report))
