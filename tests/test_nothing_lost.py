"""An old run goes only once its replacement is whole, and damage is named."""

import json
import os
import shutil
import signal
from itertools import count
from pathlib import Path

import pytest
from release.stored import DATA
from test_ppo import small, untimed
from test_resume import during_call
from tiny import metrics, same_weights

import pyre_rl
from pyre_rl.cli import main
from pyre_rl.report.training import read_training
from pyre_sim.errors import UsageError
from reward import Scorer
from rollout.dataset.job import DatasetFolder
from rollout.output import durable
from train.config.starting_point import find_dataset
from train.pool import Pool
from train.ppo.learner import PpoLearner
from train.runs import driver
from train.runs.checkpoints import latest_whole
from train.runs.folder import RunFolder, run_of
from train.runs.learner import Learner

QUICK = ("evaluation={episodes: 0, validate_every: 0}", "trainer={max_steps: 4, n_steps: 12, batch_size: 48}")
STEPS_PER_UPDATE = 12
ROLLOUT = ("rollout", "--policy", "explorer", "--format", "sft", "--difficulty", "extreme", "--episodes", "2")


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def fail():
    raise ZeroDivisionError("the world broke")


@pytest.fixture(scope="module", autouse=True)
def plain_curves():
    """Drawing takes most of the time of these runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(driver, "draw_curves", lambda rows, target: target.write_text(str(len(rows))))
        yield


@pytest.fixture(scope="module")
def old(tmp_path_factory, plain_curves):
    main(small(out := tmp_path_factory.mktemp("old"), *QUICK))
    return out


@pytest.fixture(scope="module")
def new(tmp_path_factory, plain_curves):
    main(small(out := tmp_path_factory.mktemp("new"), *QUICK, "seed=5"))
    return out


@pytest.fixture
def run(old, tmp_path):
    folder = shutil.copytree(old, tmp_path / "run")
    (folder / "notes.txt").write_text("mine")
    shutil.copytree(folder / "checkpoints/step-4", folder / "checkpoints/step-16 copy")
    return folder


def assert_is(run, expected):
    assert untimed(run) == untimed(expected)
    assert files(run / "policy") == files(expected / "policy")
    assert RunFolder(run).record()["finished"]
    assert (run / "notes.txt").exists() and (run / "checkpoints/step-16 copy/episodes.json").exists()


@pytest.mark.parametrize(("call", "resumed"), [(1, "starts again"), (3 * STEPS_PER_UPDATE + 5, "step-3")])
def test_an_overwrite_that_fails_leaves_the_old_run_and_resumes(cli, run, new, monkeypatch, call, resumed):
    before = files(run)
    during_call(monkeypatch, Pool, "step", call, fail)
    with pytest.raises(ZeroDivisionError, match="is as it was"):
        cli(*small(run, *QUICK, "seed=5"), "--overwrite")
    assert files(run).items() >= before.items()
    assert cli("push", run, "--repo-id", "a/b", "--dry-run")[0] == 0
    status, _, log = cli("train", "--resume", "--out", run)
    assert (status, resumed in log) == (0, True)
    assert_is(run, new)
    assert {path.name for path in run.iterdir()} == {"notes.txt", *(path.name for path in new.iterdir())}


def test_a_resume_with_the_old_runs_settings_goes_on_with_the_old_run(cli, run, old, monkeypatch):
    during_call(monkeypatch, Pool, "step", 5, lambda: os.kill(os.getpid(), signal.SIGTERM))
    assert cli(*small(run, *QUICK, "seed=5"), "--overwrite")[0] == 143
    assert cli(*small(run, *QUICK), "--resume")[0] == 0
    assert_is(run, old)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_overwrite_that_diverges_is_not_resumed(cli, run, old):
    assert cli(*small(run, *QUICK, "ppo.reward_scale=1e30"), "--overwrite")[0] == 1
    assert_is(run, old)
    assert cli("train", "--resume", "--out", run)[0] == 0
    assert_is(run, old)


def test_a_swap_that_dies_at_any_step_leaves_one_whole_run(run, old, new, tmp_path):
    class Killed(BaseException):
        pass

    shutil.copytree(new, RunFolder(run).replacement.path)
    outcomes = []
    for last in count():
        copy, calls = shutil.copytree(run, tmp_path / str(last)), count()

        def dying(real, last=last, calls=calls):
            def call(*arguments, **options):
                if next(calls) == last:
                    raise Killed
                return real(*arguments, **options)

            return call

        with pytest.MonkeyPatch.context() as patch:
            for name in ("rename", "mkdir", "rmdir", "unlink"):
                patch.setattr(os, name, dying(getattr(os, name)))
            try:
                RunFolder(copy).take_replacement()
                break
            except Killed:
                pass
        outcomes.append(run_of(copy).config().seed)
        expected = new if outcomes[-1] == 5 else old
        assert_is(copy, expected)
        assert files(copy).items() >= files(expected).items()
        assert not list(copy.glob(".*"))
    assert outcomes == [0] + [5] * (last - 1) and last > 20


def test_a_slow_starter_does_not_replace_a_run_that_finished_meanwhile(cli, old, tmp_path, monkeypatch):
    during_call(monkeypatch, RunFolder, "lock", 1, lambda: shutil.copytree(old, tmp_path / "run"))
    assert "already holds a run" in cli(*small(tmp_path / "run", *QUICK, "seed=5"))[2]
    assert files(tmp_path / "run") == files(old)


def test_a_folder_is_held_while_the_model_loads(cli, tmp_path, monkeypatch):
    errors = []

    def intrude():
        errors.append(cli(*small(tmp_path, *QUICK))[2])
        errors.append(cli("rollout", "--policy", "random", "--episodes", 1, "--out", tmp_path)[2])

    during_call(monkeypatch, PpoLearner, "load", 1, intrude)
    assert cli(*small(tmp_path, *QUICK))[0] == 0
    assert [f"another process is writing to {tmp_path}" in error for error in errors] == [True, True]


@pytest.mark.parametrize("call", [1, STEPS_PER_UPDATE + 1])
def test_a_longer_run_that_fails_before_it_saves_stays_finished(cli, run, monkeypatch, call):
    before, real = files(run), PpoLearner.state
    # As when the failure strikes while the weights are moving.
    monkeypatch.setattr(PpoLearner, "state", lambda self: real(self) if self.can_pause else None)
    during_call(monkeypatch, Pool, "step", call, fail)
    with pytest.raises(ZeroDivisionError, match="still the one that finished at update 4"):
        cli("train", "--resume", "--out", run, "--set", "trainer.max_steps=9")
    assert files(run) == before


@pytest.mark.parametrize("damage", [Path.unlink, halve, flip])
def test_damage_to_any_file_of_a_checkpoint_is_named(trained_run, tmp_path, damage):
    folder = RunFolder(tmp_path)
    shutil.copytree(trained_run / "checkpoints/step-4", folder.checkpoint(2))
    names = [path.name for path in folder.checkpoint(2).iterdir()]
    assert {"optimizer.pt", "manifest.json"} <= set(names)
    for name in names:
        damage(shutil.copytree(folder.checkpoint(2), folder.checkpoint(4), dirs_exist_ok=True) / name)
        whole, damaged = latest_whole(folder, Learner.resumes_from)
        assert whole == folder.checkpoint(2)
        assert f"step-4 is damaged: {name}" in damaged[folder.checkpoint(4)]


@pytest.mark.parametrize(
    ("name", "damage"),
    [(name, damage) for name in (*Learner.resumes_from, "episodes.json") for damage in (Path.unlink, halve)]
    + [("optimizer.pt", flip)],
)
def test_a_checkpoint_of_an_earlier_release_is_checked_too(tmp_path, name, damage):
    folder = RunFolder(shutil.copytree(DATA / "runs/grpo", tmp_path / "run"))
    assert latest_whole(folder, Learner.resumes_from) == (folder.checkpoint(4), {})
    damage(folder.checkpoint(4) / name)
    whole, damaged = latest_whole(folder, Learner.resumes_from)
    assert (whole, name in damaged[folder.checkpoint(4)]) == (folder.checkpoint(2), True)


def test_a_resume_goes_on_from_the_whole_checkpoint_and_keeps_the_damaged_one(cli, run, old):
    flip(run / "checkpoints/step-4/trainer.safetensors")
    status, _, log = cli("train", "--resume", "--out", run)
    assert (status, "step-4 is damaged: trainer.safetensors" in log, "step-2." in log) == (0, True, True)
    assert_is(run, old)
    kept = sorted(path.name for path in (run / "checkpoints").iterdir())
    assert kept == ["step-16 copy", "step-2", "step-4", "step-4.damaged"]


@pytest.mark.parametrize(
    "names", [["run.json"], ["config.yaml"], [f"checkpoints/step-{n}/episodes.json" for n in "24"]]
)
def test_a_run_too_damaged_to_resume_is_left_alone(cli, run, names):
    for name in names:
        halve(run / name)
    before = files(run)
    status, _, error = cli("train", "--resume", "--out", run)
    assert (status, Path(names[0]).name in error, files(run) == before) == (2, True, True)


@pytest.mark.parametrize("name", ["metrics.jsonl", "eval.json", "samples.jsonl"])
def test_a_damaged_log_gets_a_warning(cli, run, name):
    (run / "samples.jsonl").write_text('{"update": 1, "completion": "north"}\n')
    halve(run / name)
    status, _, log = cli("train", "--resume", "--out", run)
    assert (status, f"warning: {run / name}" in log, RunFolder(run).record()["finished"]) == (0, True, True)


def test_a_report_takes_no_cost_from_half_a_log(run, capsys):
    assert read_training(run)["decisions"] == metrics(run)[-1]["decisions"]
    halve(run / "metrics.jsonl")
    assert {read_training(run)[key] for key in ("decisions", "world_steps", "seconds")} == {None}
    assert "metrics.jsonl is damaged" in capsys.readouterr().err


@pytest.mark.parametrize("line", [b"\xff\n", b"5\n"])
def test_a_line_that_is_not_a_row_is_named(run, line):
    (run / "metrics.jsonl").write_bytes(b'{"step": 1}\n' + line)
    with pytest.raises(UsageError, match=r"line 2 of .*metrics\.jsonl"):
        _ = pyre_rl.Run(run).metrics


@pytest.mark.parametrize("damage", [Path.unlink, halve, flip])
@pytest.mark.parametrize("name", ["adapter_model.safetensors", "tokenizer.json"])
def test_push_refuses_a_damaged_adapter(cli, trained_run, tmp_path, name, damage):
    run = shutil.copytree(trained_run, tmp_path / "run")
    damage(run / "adapter" / name)
    status, _, error = cli("push", run, "--repo-id", "a/b", "--dry-run")
    assert (status, f"is damaged: {name}" in error) == (2, True)


def test_a_resume_writes_damaged_weights_again(cli, run, old):
    halve(run / "policy/network.safetensors")
    assert "--resume" in cli("push", run, "--repo-id", "a/b", "--dry-run")[2]
    assert cli("train", "--resume", "--out", run)[0] == 0
    assert_is(run, old)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    out = tmp_path_factory.mktemp("dataset")
    main([*ROLLOUT, "--out", str(out)])
    return out


@pytest.mark.parametrize("place", [200, -10])
def test_a_damaged_dataset_is_neither_pushed_nor_trained_on(cli, dataset, tmp_path, place):
    part = DatasetFolder(shutil.copytree(dataset, tmp_path / "set")).part_file(0)
    content = bytearray(part.read_bytes())
    content[place] ^= 0xFF
    part.write_bytes(content[: place if place < 0 else None])
    assert f"{part} is not a whole part" in cli("push", tmp_path / "set", "--repo-id", "a/b", "--dry-run")[2]
    with pytest.raises(UsageError, match="is not a whole part"):
        find_dataset(str(tmp_path / "set"))


@pytest.mark.parametrize("name", ["set[1]", "s3:a", "a::b", "~draft", "50%25 #? *{a,b} é火", "episode=3"])
def test_a_datasets_path_is_a_path(cli, dataset, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert cli(*ROLLOUT, "--out", name)[0] == 0
    assert find_dataset(name).read(["prompt"]) == DatasetFolder(dataset).read(["prompt"])


@pytest.mark.parametrize(("flag", "limit"), [("--episodes", "10000000"), ("--workers", "1,024")])
def test_a_dataset_past_a_limit_makes_no_folder(cli, tmp_path, flag, limit):
    status, _, error = cli(*ROLLOUT, flag, 10**9, "--out", tmp_path / "set")
    assert (status, limit in error.replace(str(10**9), ""), list(tmp_path.iterdir())) == (2, True, [])


def test_sft_trains_on_the_named_folder_into_the_named_folder(cli, tiny_model, dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(dataset, "set[1]")
    shutil.copytree(tiny_model, "model[1]*")
    cli(*ROLLOUT, "--policy", "random", "--out", "set1")
    config = {
        "algorithm": "sft",
        "model": "model[1]*",
        "evaluation": {"episodes": 0, "validate_every": 0},
        "samples": {"groups": 0},
        "trainer": {"max_steps": 2, "save_steps": 1, "bf16": False, "report_to": "tensorboard"},
    }
    odd = Path("s3:run[1] ?#%20::é")
    pyre_rl.train(config | {"dataset": str(dataset)}, "plain")
    pyre_rl.train(config | {"dataset": "set[1]"}, odd)
    durable.remove(odd / "checkpoints/step-2")
    pyre_rl.train(None, odd, resume=True)
    assert same_weights(odd / "adapter", Path("plain/adapter"))
    assert list(odd.glob("tensorboard/events.*"))


def test_a_reward_that_raises_in_grpo_saves_the_update_before(cli, tiny_config, tmp_path, monkeypatch):
    real = Scorer.__call__

    def breaking(self, facts):
        return fail() if RunFolder(tmp_path).metrics() else real(self, facts)

    monkeypatch.setattr(Scorer, "__call__", breaking)
    with pytest.raises(ZeroDivisionError, match="Update 1 is saved"):
        cli("train", tiny_config, "--out", tmp_path)
    assert (len(metrics(tmp_path)), latest_whole(RunFolder(tmp_path), ())[0].name) == (1, "step-1")
    assert "finished" not in json.loads((tmp_path / "run.json").read_text())
