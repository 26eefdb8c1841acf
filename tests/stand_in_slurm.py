"""`srun`, `scontrol` and `scancel` for a job whose nodes are all this machine. The first argument names one."""

import os
import signal
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

TASKS = Path(os.environ["STAND_IN_TASKS"])
NODES = int(os.environ["SLURM_NNODES"])


def srun(*arguments):
    command = arguments[len(list(takewhile(lambda word: word.startswith("--"), arguments))) :]
    tasks = [subprocess.Popen(command, env=os.environ | {"SLURM_NODEID": str(node)}) for node in range(NODES)]
    TASKS.write_text(" ".join(str(task.pid) for task in tasks))
    # Like the real one, it takes a SIGTERM of its own as an order to kill.
    signal.signal(signal.SIGTERM, lambda *_: [task.kill() for task in tasks])
    return max(128 - status if status < 0 else status for status in [task.wait() for task in tasks])


def scontrol(*arguments):
    assert arguments == ("show", "hostnames", os.environ["SLURM_JOB_NODELIST"])
    print(*(f"127.0.0.{node + 1}" for node in range(NODES)), sep="\n")


def scancel(*arguments):
    assert arguments == ("--signal=TERM", os.environ["SLURM_JOB_ID"])
    for task in TASKS.read_text().split():
        os.kill(int(task), signal.SIGTERM)


sys.exit({"srun": srun, "scontrol": scontrol, "scancel": scancel}[sys.argv[1]](*sys.argv[2:]))
