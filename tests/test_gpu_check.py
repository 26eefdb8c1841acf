"""`scripts/check-gpu` in its CPU mode, and that its checks can fail."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from pyre_rl.gpu_check.__main__ import main
from pyre_rl.gpu_check.checks import Checks, Failed
from pyre_sim.errors import UsageError
from rollout.sampling import tree_attention

SCRIPT = Path(__file__).parents[1] / "scripts" / "check-gpu"


def check_gpu(*arguments):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run([SCRIPT, *arguments], capture_output=True, text=True, env=environment)


def test_every_check_passes_on_a_cpu():
    done = check_gpu("--cpu")
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    _, *lines = done.stdout.splitlines()
    names = ["gpu-1", "gpu-1, resumed", "gpu-8", "gradients", "bench train"]
    assert [line.partition(" (")[0] for line in lines] == [f"ok: {name}" for name in names]
    assert "estimated" in lines[0]


def test_without_a_gpu_it_says_so(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["check-gpu"])
    with pytest.raises(UsageError, match="no working GPU"):
        main()


def test_a_wrong_gradient_fails(tiny_model, tmp_path, monkeypatch):
    (tmp_path / "model").symlink_to(tiny_model)
    real = tree_attention._fused
    monkeypatch.setattr(
        tree_attention, "_fused", lambda query, key, *rest, **more: real(query, (key + key.detach()) / 2, *rest, **more)
    )
    with pytest.raises(Failed, match="differs from stock TRL's"):
        Checks(tmp_path, on_cpu=True).gradients()


@pytest.mark.parametrize(
    ("loader", "lost"), [("_load_from_checkpoint", "adapter"), ("_load_optimizer_and_scheduler", "optimizer")]
)
def test_a_resume_that_restores_nothing_fails(cli, tiny_model, tmp_path, monkeypatch, loader, lost):
    (tmp_path / "model").symlink_to(tiny_model)
    monkeypatch.setattr(Checks, "_command", lambda _, *arguments, launcher: cli(*arguments))
    checks, settings = (
        Checks(tmp_path, on_cpu=True),
        ("evaluation.validate_every=0", "trainer.vllm_max_model_length=null"),
    )
    checks.train("gpu-1", "run", 5, *settings)
    monkeypatch.setattr(f"transformers.Trainer.{loader}", lambda *_: None)
    with pytest.raises(Failed, match=f"of the {lost}'s state"):
        checks.train("gpu-1", "run", 6, *settings)


def test_a_command_that_hangs_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("pyre_rl.gpu_check.checks.SECONDS_PER_COMMAND", 0.5)
    with pytest.raises(Failed, match="no end after"):
        Checks(tmp_path, on_cpu=True)._command(launcher=["-c", "import os; os.system('sleep 600')"])
