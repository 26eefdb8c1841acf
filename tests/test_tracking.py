"""The real wandb client, offline, and the real TensorBoard, read back from the files that they wrote."""

import gc
import json
import shutil
import struct

import pytest
import wandb
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_warm_start import make_dataset, sft_command
from tiny import metrics
from transformers import TrainerCallback
from transformers.integrations import INTEGRATION_TO_CALLBACK, TensorBoardCallback, integration_utils
from wandb.proto.wandb_internal_pb2 import Record

from train.runs.tracking import reporter_names

BLOCK, FILE_HEADER, CHUNK_HEADER = 32_768, 7, 7
WHOLE_CHUNK, LAST_CHUNK = 1, 4


def wandb_records(run):
    """A .wandb file is a LevelDB log of protocol buffers."""
    records = []
    for path in sorted(run.glob("wandb/offline-run-*/*.wandb")):
        data, at, pending = path.read_bytes(), FILE_HEADER, b""
        while at + CHUNK_HEADER <= len(data):
            if BLOCK - at % BLOCK < CHUNK_HEADER:
                at += BLOCK - at % BLOCK
                continue
            _, length, kind = struct.unpack_from("<IHB", data, at)
            pending += data[at + CHUNK_HEADER : at + CHUNK_HEADER + length]
            at += CHUNK_HEADER + length
            if kind in (WHOLE_CHUNK, LAST_CHUNK):
                records.append(Record.FromString(pending))
                pending = b""
    return records


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def tensorboard_curves(folder):
    """As TensorBoard shows them."""
    events = EventAccumulator(str(folder)).Reload()
    return {tag: [(point.step, point.value) for point in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def assert_has_every_figure(curves, run, prefix=""):
    rows = metrics(run)
    for key in {key for row in rows for key, value in row.items() if value is not None}:
        wanted = [(row["step"], pytest.approx(row[key], rel=1e-6)) for row in rows if row.get(key) is not None]
        assert curves[prefix + key] == wanted, key


@pytest.fixture
def command(request, tiny_config, tiny_model, tmp_path):
    """Four updates into `tmp_path / "run"`, by GRPO unless the test names an algorithm. More settings may follow."""
    algorithm, out = getattr(request, "param", "grpo"), tmp_path / "run"
    settings = ["trainer={max_steps: 4, save_steps: 2}", "evaluation={episodes: 1, validate_every: 2}"]
    settings.append("evaluation.validation_episodes=1")
    if algorithm == "sft":
        return sft_command(tiny_model, make_dataset(tmp_path / "dataset"), out, *settings)
    if algorithm == "ppo":
        settings += ["ppo.envs=4", "trainer={n_steps: 8, batch_size: 32}", "evaluation.difficulties=[extreme]"]
    return ["train", "ppo" if algorithm == "ppo" else tiny_config, "--out", out, "--set", *settings]


@pytest.fixture
def as_mlflow(monkeypatch):
    """Puts a callback in the place of one whose library is not installed."""
    monkeypatch.setattr(integration_utils, "is_mlflow_available", lambda: True)
    return lambda callback: monkeypatch.setitem(INTEGRATION_TO_CALLBACK, "mlflow", callback)


@pytest.fixture(autouse=True)
def fresh_wandb():
    yield
    wandb.teardown()


def test_wandb_gets_the_config_the_curves_and_the_examples(cli, tiny_config, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    settings = ["trainer.report_to=wandb", "evaluation={episodes: 2, validate_every: 20}", "trainer.max_steps=40"]
    assert cli("train", tiny_config, "--out", tmp_path, "--set", *settings)[0] == 0
    records = wandb_records(tmp_path)
    [run] = [record.run for record in records if record.HasField("run")]
    assert (run.project, values(run.config.update)["trainer"]["max_steps"]) == ("pyre-rl", 40)

    history = [values(record.history.item) for record in records if record.HasField("history")]
    for logged, row in zip(history, metrics(tmp_path), strict=True):
        assert {key: logged[key] for key in row} == pytest.approx(row)
    keys = {key for row in history for key in row}
    assert sum(key.startswith("rewards/") and key.endswith("/mean") for key in keys) == 15
    assert {"stage", "entropy", "kl", "flat_group_share", "sampler_gap", "validation/success/extreme"} <= keys
    assert {"time/decisions_per_second", "time/simulator", "time/sampler", "time/update"} <= keys
    assert keys & {"success/hard", "success/extreme"}
    assert history[0]["kl"] == 0 < history[10]["kl"]

    [files] = tmp_path.glob("wandb/offline-run-*/files")
    table = json.loads((files / history[19]["groups.path"]).read_text())
    assert table["columns"] == ["group", "prompt", "completion", "action", "reward", "advantage"]
    assert sum(row[-1] for row in table["data"][:4]) == pytest.approx(0)
    assert table["data"][0][1].startswith("Escape")
    assert Image.open(files / history[19]["episode.path"]).n_frames > 1
    summary = {key for record in records if record.HasField("summary") for key in values(record.summary.update)}
    assert {"evaluation/untrained/extreme", "evaluation/trained/extreme"} <= summary


def test_without_a_login_wandb_goes_offline_and_asks_nothing(cli, tiny_config, tmp_path, monkeypatch):
    monkeypatch.setattr("wandb.sdk.lib.wbauth.prompt.prompt_and_save_api_key", lambda *_, **__: pytest.fail("it asked"))
    status, _, log = cli("train", tiny_config, "--out", tmp_path, "--set", "trainer.report_to=[wandb]")
    assert (status, "no login" in log, "wandb sync" in log) == (0, True, True)
    assert sum(record.HasField("history") for record in wandb_records(tmp_path)) == 4


def test_trackers_are_off_unless_asked_for(trained_run):
    assert not (trained_run / "wandb").exists()
    assert not list(trained_run.rglob("events.*"))


@pytest.mark.parametrize("command", ["grpo", "sft", "ppo"], indirect=True)
def test_tensorboard_and_transformers_callbacks_get_every_figure_once(cli, command, as_mlflow, tmp_path):
    as_mlflow(TensorBoardCallback)
    status, _, log = cli(*command, "trainer.report_to=[tensorboard, mlflow]")
    assert (status, "failed" in log) == (0, False), log
    run = tmp_path / "run"
    curves = tensorboard_curves(run / "tensorboard")
    assert_has_every_figure(curves, run)
    for start in ("decisions", "time/training", "validation/success/", "evaluation/trained/"):
        assert any(name.startswith(start) for name in curves), start
    [by_callback] = run.glob("runs/*")
    assert_has_every_figure(tensorboard_curves(by_callback), run, "train/")


def test_tensorboard_shows_one_run_after_a_resume_and_a_new_one_after_overwrite(cli, command, tmp_path):
    run = tmp_path / "run"
    assert cli(*command, "trainer.report_to=tensorboard")[0] == 0
    # As if it had been killed before its last checkpoint, so that two updates are logged again.
    shutil.rmtree(run / "checkpoints" / "step-4")
    assert cli("train", "--resume", "--out", run, "--set", "trainer.max_steps=6")[0] == 0
    assert len(metrics(run)) == 6
    assert_has_every_figure(tensorboard_curves(run / "tensorboard"), run)

    shorter = ["trainer={report_to: tensorboard, max_steps: 1}", "evaluation={episodes: 0, validate_every: 0}"]
    assert cli(*command, *shorter, "--overwrite")[0] == 0
    curves = tensorboard_curves(run / "tensorboard")
    assert curves.keys() == metrics(run)[0].keys()
    assert_has_every_figure(curves, run)


def test_a_tracker_that_fails_later_costs_neither_the_run_nor_the_other_trackers(cli, tiny_config, as_mlflow, tmp_path):
    class Unreachable(TrainerCallback):
        def on_log(self, *_, **__):
            raise ConnectionError("no answer")

    as_mlflow(Unreachable)
    status, _, log = cli("train", tiny_config, "--out", tmp_path, "--set", "trainer.report_to=[mlflow, tensorboard]")
    assert (status, log.count("mlflow failed"), len(metrics(tmp_path))) == (0, 1, 4)
    assert_has_every_figure(tensorboard_curves(tmp_path / "tensorboard"), tmp_path)


def test_a_tracker_that_cannot_start_stops_the_run_before_it_trains(cli, tiny_config, as_mlflow, tmp_path):
    class LoggedOut(TrainerCallback):
        def on_train_begin(self, *_, **__):
            raise PermissionError("no login")

    as_mlflow(LoggedOut)
    status, _, log = cli("train", tiny_config, "--out", tmp_path, "--set", "trainer.report_to=mlflow")
    assert (status, "mlflow, which cannot start: no login" in log, metrics(tmp_path)) == (2, True, [])


def test_a_callback_is_freed_with_its_run(cli, tiny_config, as_mlflow, tmp_path, request):
    """MLflow's would otherwise end the process's next run, at the next garbage collection."""
    freed = []

    class EndsTheActiveRun(TrainerCallback):
        def __del__(self):
            freed.append(True)

    as_mlflow(EndsTheActiveRun)
    gc.disable()
    request.addfinalizer(gc.enable)
    assert cli("train", tiny_config, "--out", tmp_path, "--set", "trainer={report_to: mlflow, max_steps: 1}")[0] == 0
    assert freed


def test_all_is_every_installed_tracker_once(as_mlflow):
    names = reporter_names(["wandb", "all", "none"])
    assert sorted(names) == sorted({*names, "mlflow", "tensorboard", "wandb"})
    assert not {"all", "none"} & set(names)
