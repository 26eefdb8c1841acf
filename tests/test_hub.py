"""The real huggingface_hub client against a stand-in on loopback."""

import json
import os
import re
import shutil

import pytest
from huggingface_hub import ModelCard
from stand_in_hub import TOKEN
from tiny import python

from rollout.output.cards import code, plain
from rollout.output.display import rate_with_interval

UPLOADED = {
    *("README.md", "adapter_config.json", "adapter_model.safetensors", "prompt_settings.json"),
    *("model_loading.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"),
    *("config.yaml", "metrics.jsonl", "eval.json", "curves.png"),
}


@pytest.fixture
def run(trained_run, tmp_path):
    return shutil.copytree(trained_run, tmp_path / "run")


def test_a_run_pushed_on_finishing_loads_back_by_its_id(hub, tiny_config, tiny_model, tmp_path):
    hub.add("maker/tiny", {path.name: path.read_bytes() for path in tiny_model.iterdir()})
    online = {"env": os.environ | {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_HOME": str(tmp_path / "home")}}
    pushing = "trainer={push_to_hub: true, hub_model_id: escape, hub_private_repo: true}"
    settings = ["model=maker/tiny", "prompt.memory=trail", "evaluation.episodes=3", pushing]
    python("-m", "pyre_rl", "train", tiny_config, "--out", tmp_path / "run", "--set", *settings, **online)
    repo = hub.repos["me/escape"]
    assert (repo["private"], repo["files"].keys()) == (True, UPLOADED)
    stored = [path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in content for content in stored)

    card, [trained] = ModelCard(repo["files"]["README.md"].decode()), json.loads(repo["files"]["eval.json"])["trained"]
    assert card.data.base_model == "maker/tiny"
    assert f"| trained | {rate_with_interval(trained)} |" in card.text
    shutil.rmtree(tmp_path / "run")
    snippets = re.findall(r"```python\n(.*?)```", card.text, re.DOTALL)
    again = "load_policy('me/escape', world, precision='float32')"
    check = f"import json; print(json.dumps(evaluate(world, {again}, 'extreme', 3))); assert model.peft_config"
    rate, result = python("-c", "\n".join([*snippets, check]), **online).stdout.splitlines()
    assert 0 <= float(rate) <= 1
    assert json.loads(result) == trained


def test_push_uploads_the_folder_that_a_dry_run_shows(cli, hub, run):
    status, output, _ = cli("push", run, "--repo-id", "team/escape", "--dry-run")
    assert (status, hub.repos) == (0, {})
    shown = {path.name: path.read_bytes() for path in (run / "hub").iterdir()}
    assert shown.keys() == UPLOADED
    assert all(name in output for name in shown)
    assert cli("push", run, "--repo-id", "team/escape")[0] == 0
    assert hub.repos["team/escape"] == {"files": shown, "private": False, "type": "model"}


def test_private_never_uploads_to_a_public_repository(cli, hub, run):
    hub.add("team/open")
    status, _, error = cli("push", run, "--repo-id", "team/open", "--private")
    assert (status, "is public" in error, hub.repos["team/open"]["files"]) == (2, True, {})
    assert cli("push", run, "--repo-id", "team/shut", "--private")[0] == 0
    assert hub.repos["team/shut"]["private"]


@pytest.mark.parametrize("token", ["", "hf_wrong"])
def test_a_missing_or_wrong_token_is_found_before_training(cli, hub, tiny_config, tmp_path, monkeypatch, token):
    monkeypatch.setenv("HF_TOKEN", token)
    pushing = "trainer={push_to_hub: true, hub_model_id: team/escape}"
    status, _, error = cli("train", tiny_config, "--out", tmp_path / "run", "--set", pushing, "model=no/such-model")
    assert (status, "HF_TOKEN" in error, (tmp_path / "run").exists()) == (2, True, False)


def test_a_bad_id_is_refused(cli, run):
    assert cli("push", run, "--repo-id", "a/b/c", "--dry-run")[0] == 2


def test_a_users_text_stays_text_in_a_card():
    assert plain("<b>a|b</b>\n![x](y)") == r"\<b\>a\|b\</b\> \!\[x\](y)"
    assert code("python", "'```'").startswith("````python\n")
