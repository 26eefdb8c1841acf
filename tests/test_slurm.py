"""The real scripts/train.slurm and `accelerate launch`, as two nodes on loopback with a CPU rank each."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from accelerate.commands.launch import launch_command_parser
from test_tracking import assert_has_every_figure, tensorboard_curves
from tiny import free_port, metrics

TESTS = Path(__file__).parent
LAUNCHERS = TESTS.parent / "configs" / "accelerate"


class Cluster:
    """Jobs start in a folder of the user's, from a copy of the script, as under Slurm."""

    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "slurm.out"
        (folder / "bin").mkdir()
        for name in ("srun", "scontrol", "scancel"):
            self.add_command(name, f'exec "{sys.executable}" "{TESTS / "stand_in_slurm.py"}" {name} "$@"')
        shutil.copy(TESTS.parent / "scripts" / "train.slurm", folder / "slurm_script")

    def add_command(self, name, line):
        (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{line}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def submit(self, *arguments, **variables):
        job = {
            "PATH": os.pathsep.join([str(self.folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "STAND_IN_TASKS": self.folder / "tasks",
            "SLURM_JOB_ID": 1,
            "SLURM_JOB_NODELIST": "node[1-2]",
            "SLURM_NNODES": 2,
            "OMP_NUM_THREADS": 1,
        }
        environment = os.environ | {name: str(value) for name, value in (job | variables).items()}
        with self.log.open("w") as log:
            command = ["bash", "slurm_script", *map(str, arguments)]
            return subprocess.Popen(command, cwd=self.folder, env=environment, stdout=log, stderr=log)

    def launches(self, *arguments, **variables):
        """What each node would ask of `accelerate launch`."""
        self.add_command("accelerate", r'shift; printf "%s\n" "$@" >launch-$SLURM_NODEID')
        assert self.submit(*arguments, **variables).wait(600) == 0, self.log.read_text()
        words = [(self.folder / f"launch-{node}").read_text().splitlines() for node in range(2)]
        return list(map(launch_command_parser().parse_args, words))


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)


def test_two_nodes_train_one_run_that_a_signal_saves_and_the_next_job_resumes(cluster, tiny_config):
    run = cluster.folder / "my run"
    # The run stands still in its second update until the job has been signalled.
    (cluster.folder / "gate.py").write_text(
        "import pathlib, time\n"
        "def wait(completions, trainer_state, **_):\n"
        "    while trainer_state and trainer_state.global_step == 1 and not pathlib.Path('open').exists():\n"
        "        pathlib.Path('waiting').touch()\n"
        "        time.sleep(0.05)\n"
        "    return [0.0] * len(completions)\n"
    )
    settings = ["reward.text={gate: 'gate.py:wait'}", "trainer={max_steps: 4, report_to: tensorboard}"]

    def submit():
        return cluster.submit(
            tiny_config, run.name, "--set", *settings, PYRE_PROCESSES_PER_NODE=1, PYRE_PORT=free_port()
        )

    def wait_until(happened):
        deadline = time.monotonic() + 600
        while not happened() and job.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)

    job = submit()
    wait_until((cluster.folder / "waiting").exists)
    job.send_signal(signal.SIGTERM)
    wait_until(lambda: cluster.log.read_text().count("closing signal SIGTERM") == 2)
    (cluster.folder / "open").touch()
    assert job.wait(600) == 128 + signal.SIGTERM, cluster.log.read_text()
    assert [path.name for path in (run / "checkpoints").iterdir()] == ["step-2"]
    first = json.loads((run / "run.json").read_text())

    assert submit().wait(600) == 0, cluster.log.read_text()
    assert "Resuming from my run/checkpoints/step-2" in cluster.log.read_text()
    record = json.loads((run / "run.json").read_text())
    assert (record["id"], record["world_size"], record["finished"]) == (first["id"], 2, True)
    # Each rank makes four decisions per update.
    assert [row["decisions"] for row in metrics(run)] == [8, 16, 24, 32]
    assert len(list((run / "tensorboard").iterdir())) == 2, "one event file for each job, from its main rank"
    assert_has_every_figure(tensorboard_curves(run / "tensorboard"), run)


def test_nodes_take_their_gpus_from_slurm_and_meet_on_a_port_of_the_jobs_own(cluster):
    first, second = cluster.launches("gpu-8", "runs/a", SLURM_GPUS_ON_NODE=4, PYRE_LAUNCHER="fsdp")
    assert (first.machine_rank, second.machine_rank) == (0, 1)
    assert (first.num_machines, first.num_processes, first.main_process_ip) == (2, 8, "127.0.0.1")
    assert Path(first.config_file) == LAUNCHERS / "fsdp.yaml"
    assert first.training_script_args == ["train", "gpu-8", "--out", "runs/a", "--resume"]

    more = ["--set", "prompt.system=It's $HOME; get out."]
    own_file = shutil.copy(LAUNCHERS / "ddp.yaml", cluster.folder)
    other, _ = cluster.launches("gpu-8", "runs/b", *more, SLURM_GPUS_ON_NODE=4, SLURM_JOB_ID=2, PYRE_LAUNCHER=own_file)
    assert (other.config_file, other.training_script_args[-2:]) == (own_file, more)
    assert first.main_process_port == second.main_process_port != other.main_process_port


@pytest.mark.parametrize(
    ("arguments", "variables", "complaint"),
    [
        (["gpu-8"], {}, "name a config and a run folder"),
        (["gpu-8", "run"], {"SLURM_JOB_ID": ""}, "with sbatch"),
        (["gpu-8", "run"], {"PYRE_LAUNCHER": "zero3"}, "PYRE_LAUNCHER=zero3 is no file"),
        (["gpu-8", "run"], {"PYRE_LAUNCHER": LAUNCHERS / "ddp.yaml", "SLURM_GPUS_ON_NODE": 0}, "node 1 has no GPU"),
    ],
)
def test_a_job_that_cannot_train_says_why(cluster, arguments, variables, complaint):
    assert cluster.submit(*arguments, **variables).wait(600) == 2
    assert complaint in cluster.log.read_text()
