"""The package away from its checkout. The dependencies are this environment's, so nothing is downloaded."""

import os
import shutil
import subprocess
from pathlib import Path

from tiny import metrics, python

ROOT = Path(__file__).parents[1]
SOURCES = ("pyre_sim", "reward", "rollout", "train", "pyre_rl", "configs")
OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")


def installed_files(folder):
    files = [path for package in SOURCES for path in (folder / package).rglob("*") if path.suffix in (".py", ".yaml")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_a_wheel_and_a_git_url_install_alike_and_train(tiny_model, tmp_path):
    source = tmp_path / "source"
    for name in SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "source"]):
        subprocess.run(["git", *command], cwd=source, check=True, capture_output=True)
    python("-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
    python("-m", "pip", "install", *OFFLINE, "--target", tmp_path / "wheel", *tmp_path.glob("*.whl"))
    python("-m", "pip", "install", *OFFLINE, "--target", tmp_path / "git", f"git+{source.as_uri()}")
    shutil.rmtree(source)
    assert installed_files(tmp_path / "wheel") == installed_files(tmp_path / "git")
    assert (tmp_path / "wheel" / "pyre_rl" / "viewer" / "page" / "index.html").is_file()

    path = os.pathsep.join([str(tmp_path / "wheel"), os.environ["PYTHONPATH"]])
    # This copy compiles the simulator anew for two updates, so optimising it would not pay.
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path, "NUMBA_OPT": "0"}}
    found = python("-c", "from train.config.loading import find_config; print(find_config('quickstart'))", **away)
    assert found.stdout.startswith(str(tmp_path / "wheel"))
    small = [f"model={tiny_model}", "trainer.max_steps=2", "evaluation.episodes=0", "evaluation.validate_every=0"]
    python(tmp_path / "wheel" / "bin" / "pyre-rl", "train", "--set", *small, **away)
    assert len(metrics(tmp_path / "runs" / "quickstart")) == 2
