"""The real wandb client, offline, read back from the files that it wrote."""

import json
import struct

import pytest
import wandb
from PIL import Image
from tiny import metrics
from wandb.proto.wandb_internal_pb2 import Record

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


def test_wandb_is_off_unless_asked_for(trained_run):
    assert not (trained_run / "wandb").exists()
