"""Whatever stops a run, a resume ends where an unbroken run ends."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from tiny import metrics, python, same_weights, untimed

from pyre_rl.cli import main
from rollout.output import durable
from train.pool import Pool
from train.runs.logger import RunLogger

SCENARIO = Path(__file__).with_name("scenarios") / "shut_the_fire_in.yaml"
# Episodes end and the stage moves within the run, and dropout draws on the random state.
SETTINGS = [
    f"scenario={SCENARIO}",
    "curriculum={kind: patience, mix: null, window: 2, gate: 0, patience: 1}",
    "curriculum.stages=[shut_the_fire_in, shut_the_fire_in]",
    "evaluation={episodes: 2, validate_every: 5, difficulties: null}",
    "trainer={max_steps: 12, save_steps: 4, disable_dropout: false, beta: 0.01}",
    "lora.lora_dropout=0.1",
]

# Dies, with no chance to clean up, at the first file operation of a kind whose path holds the given text.
KILLED = """
import os, signal, sys
from pyre_rl.cli import main
moment, text = sys.argv[1:3]
def audit(event, details):
    if event == moment and text in str(details[0]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(audit)
main(sys.argv[3:])
"""


def train_command(config, out, *more):
    return ["train", str(config), "--out", str(out), "--set", *SETTINGS, *more]


@pytest.fixture(scope="module")
def unbroken(tiny_config, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    main(train_command(tiny_config, out))
    assert metrics(out)[-1]["stage"] == 1
    return out


def assert_resumes_to(cli, run, unbroken):
    status, _, log = cli("train", "--resume", "--out", run)
    assert status == 0, log
    assert untimed(run) == untimed(unbroken)
    assert same_weights(run / "adapter", unbroken / "adapter")
    assert same_weights(run / "best_adapter", unbroken / "best_adapter")
    assert (run / "eval.json").read_text() == (unbroken / "eval.json").read_text()
    return log


def during_call(monkeypatch, owner, method, number, act):
    real, calls = getattr(owner, method), []

    def wrapped(*arguments, **options):
        calls.append(None)
        if len(calls) == number:
            act()
        return real(*arguments, **options)

    monkeypatch.setattr(owner, method, wrapped)


@pytest.mark.parametrize(("number", "update"), [(signal.SIGINT, 6), (signal.SIGTERM, 3)])
def test_a_signal_saves_and_exits(cli, tiny_config, unbroken, tmp_path, monkeypatch, number, update):
    during_call(monkeypatch, Pool, "advance", update, lambda: os.kill(os.getpid(), number))
    status, _, log = cli(*train_command(tiny_config, tmp_path))
    assert (status, len(metrics(tmp_path))) == (128 + number, update)
    assert f"Update {update} is saved" in log
    assert f"step-{update}" in assert_resumes_to(cli, tmp_path, unbroken)


def test_a_signal_in_validation_loses_no_row(cli, tiny_config, unbroken, tmp_path, monkeypatch):
    during_call(monkeypatch, RunLogger, "_validate", 1, lambda: os.kill(os.getpid(), signal.SIGTERM))
    assert "Update 5 is saved" in cli(*train_command(tiny_config, tmp_path))[2]
    assert_resumes_to(cli, tmp_path, unbroken)


@pytest.mark.parametrize(
    ("moment", "text", "resumed"),
    [
        ("open", ".step-4.partial/episodes.json", "starts again"),
        ("os.rename", ".step-8.partial", "step-4"),
        ("open", ".adapter.partial/prompt_settings.json", "step-12"),
    ],
)
def test_kill_9_in_a_write(cli, tiny_config, unbroken, tmp_path, moment, text, resumed):
    assert python("-c", KILLED, moment, text, *train_command(tiny_config, tmp_path), check=False).returncode == -9
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"step": 9, "lo')
    assert resumed in assert_resumes_to(cli, tmp_path, unbroken)


def test_a_full_disk_leaves_the_previous_checkpoint_whole(cli, tiny_config, unbroken, tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Past this size the system refuses the write itself, in the middle of the optimizer's file.
    room = (unbroken / "checkpoints" / "step-12" / "optimizer.pt").stat().st_size - 1000
    during_call(monkeypatch, Pool, "advance", 7, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1])))
    try:
        status, _, log = cli(*train_command(tiny_config, tmp_path))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, "Is the disk full?" in log) == (1, True)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["step-4"]
    assert_resumes_to(cli, tmp_path, unbroken)


def test_a_checkpoint_waits_until_no_sampled_row_is_left_over(cli, tiny_config, tmp_path, monkeypatch):
    reuse = ["trainer.num_iterations=3", "trainer.gradient_accumulation_steps=2", "trainer.save_total_limit=9"]
    cli(*train_command(tiny_config, tmp_path / "unbroken", *reuse))
    during_call(monkeypatch, Pool, "advance", 2, lambda: os.kill(os.getpid(), signal.SIGTERM))
    assert "Update 6 is saved" in cli(*train_command(tiny_config, tmp_path / "run", *reuse))[2]
    assert_resumes_to(cli, tmp_path / "run", tmp_path / "unbroken")


@pytest.mark.parametrize("change", ["trainer.learning_rate=0.5", "seed=9", "prompt.memory=none", "trainer.max_steps=5"])
def test_a_contradicting_config_is_refused_by_name(cli, unbroken, change):
    before = (unbroken / "config.yaml").read_text()
    status, _, error = cli("train", "--resume", "--out", unbroken, "--set", change)
    assert (status, change.split("=")[0] in error) == (2, True)
    assert (unbroken / "config.yaml").read_text() == before


def test_a_finished_run_can_be_made_longer(cli, unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    assert cli("train", "--resume", "--out", run, "--set", "trainer.max_steps=14")[0] == 0
    assert [row["step"] for row in metrics(run)] == list(range(1, 15))
    assert sorted(path.name for path in (run / "checkpoints").iterdir()) == ["step-12", "step-14"]
    assert not same_weights(run / "adapter", unbroken / "adapter")


def test_resuming_a_finished_run_trains_no_further(cli, tiny_config, tmp_path):
    cli(*train_command(tiny_config, tmp_path / "run", "trainer.gradient_accumulation_steps=2", "trainer.max_steps=3"))
    assert_resumes_to(cli, tmp_path / "run", shutil.copytree(tmp_path / "run", tmp_path / "before"))


@pytest.mark.parametrize("lost", ["checkpoints", "config.yaml"])
def test_a_resume_with_nothing_to_go_on_from_wipes_nothing(cli, tiny_config, unbroken, tmp_path, lost):
    run = shutil.copytree(unbroken, tmp_path / "run")
    durable.remove(run / lost)
    status, _, error = cli(*train_command(tiny_config, run), "--resume")
    assert (status, "--overwrite" in error) == (2, True)
    assert same_weights(run / "adapter", unbroken / "adapter")


def test_a_run_stopped_while_being_made_longer_is_not_pushed(cli, unbroken, tmp_path, monkeypatch):
    run = shutil.copytree(unbroken, tmp_path / "run")
    during_call(monkeypatch, Pool, "advance", 1, lambda: os.kill(os.getpid(), signal.SIGTERM))
    cli("train", "--resume", "--out", run, "--set", "trainer.max_steps=20")
    assert "has not ended" in cli("push", run, "--repo-id", "a/b", "--dry-run")[2]


def test_a_run_from_a_later_release_is_refused(cli, unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    (run / "run.json").write_text(json.dumps({"format_version": 99}))
    assert "format version 99" in cli("train", "--resume", "--out", run)[2]


def test_a_failed_replacement_leaves_the_old_file(tmp_path):
    durable.write_text(tmp_path / "kept", "old")
    with pytest.raises(RuntimeError, match="No space"), durable.replacing(tmp_path / "kept") as staged:
        staged.write_text("ne")
        raise OSError("No space left on device")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept": "old"}
