"""A user's system prompt and template: how they are written out, stored, and used by every command."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loopback import serving
from own_files import TALKER
from test_endpoint import CORRIDOR, StandIn
from test_viewer_routes import FIRST_POLICY, START, addresses, viewer

import pyre_rl
from pyre_rl import UsageError, View, load_world
from pyre_sim.user_files import validated
from rollout.prompts.settings import SETTINGS_FILE, PromptSettings, read_settings, write_settings
from rollout.prompts.text import PromptWriter
from train.config.loading import load_config
from train.runs.folder import RunFolder

WORLD = load_world()
SYSTEM, TEMPLATE = "Fly: you fools 🔥 # now", 'Seen: {observation}\nLike {"action": "wait"}. {instructions}'
WORDING = {"prompt.system": SYSTEM, "prompt.template": TEMPLATE}


def messages(**prompt):
    [real] = WORLD.reset([0], "easy").views(np.arange(1), "brief", "map", True)
    view = View("I see {goal}.", real.choices[-1:])
    return [tuple(each.values()) for each in PromptWriter(WORLD, PromptSettings(**prompt)).prompt(view).messages]


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ({"system": "Go."}, [("user", f"Go. {WORLD.label_guide}\nI see {{goal}}.\nI go")]),
        ({"system": "Go.\r\n", "template": "{ Observation } {cue} \n"}, [("user", "Go.\nI see {goal}. I go")]),
        ({"system": "", "template": "{observation} {actions}? I"}, [("user", "I see {goal}. wait? I")]),
        (
            {"answers": "free", "template": "{observation} {actions} {answer}"},
            [("system", WORLD.goal), ("user", "I see {goal}. wait() {answer}")],
        ),
        (
            {"answers": "free", "system": "", "template": "{goal}{observation}"},
            [("user", f"{WORLD.goal}I see {{goal}}.")],
        ),
    ],
)
def test_the_wording_is_filled_in_once(prompt, expected):
    assert messages(**prompt) == expected


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ({"template": "Go!"}, "needs {observation}"),
        ({"template": "{observation} {instruction}"}, "Did you mean 'instructions'"),
        ({"system": "Do {actions}"}, "belongs in prompt.template"),
        ({"template": "{{ observation }}"}, "single braces"),
        ({"system": "x" * 16_001}, "at most 16000"),
    ],
)
def test_wording_that_cannot_be_meant_is_refused(prompt, cause):
    with pytest.raises(UsageError, match=cause):
        validated(PromptSettings, prompt, "prompt")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (SYSTEM, SYSTEM),
        ("yes", "yes"),
        ("12", "12"),
        (r'"a\nb"', "a\nb"),
        ("", ""),
        ("null", None),
        ("'A' or B", "'A' or B"),
    ],
)
def test_set_takes_wording_as_typed(typed, meant):
    assert load_config("quickstart", [f"prompt.system={typed}"]).prompt.system == meant


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.text(st.sampled_from(" \n\t\r#:'\"\\-a🔥é\x85\x7f\x00\u2028\ufeff"), max_size=40), st.integers(1, 9))
def test_any_wording_is_stored_exactly(text, repeats):
    config = load_config({"prompt": {"system": text * repeats}})
    with TemporaryDirectory() as folder:
        run = RunFolder(Path(folder))
        run.begin(config, {}, False, None, 0)
        write_settings(config.prompt, run.path)
        assert run.config().prompt == read_settings(run.path / SETTINGS_FILE) == config.prompt


@pytest.fixture(scope="module")
def run(tiny_config, tmp_path_factory):
    free = {"model": TALKER, "prompt.answers": "free", "prompt.max_tokens": 2, "trainer.max_steps": 1}
    return pyre_rl.train(tiny_config, tmp_path_factory.mktemp("worded"), set=free | WORDING)


def is_worded(system, prompt):
    return system == SYSTEM and prompt.startswith("Seen: ") and 'Like {"action": "wait"}' in prompt


def test_training_and_every_saved_adapter_have_it(run):
    assert all(is_worded(*(message["content"] for message in line["messages"])) for line in run.samples)
    for folder in (run.path, run.path / "adapter", run.path / "checkpoints" / "step-1"):
        assert pyre_rl.load_policy(folder).describe()["prompt"]["template"] == TEMPLATE


def test_eval_the_viewer_datasets_and_cards_use_it(cli, run, tmp_path):
    played = ("--policy", run, *CORRIDOR, "--episodes", 1)
    assert cli("eval", *played, "--save", tmp_path / "saved.jsonl")[0] == 0
    with viewer("--policy", run, "--replay", tmp_path) as client:
        decision = client.get(addresses(client)["saved.jsonl"] + "/0").json()["moves"][0]["decision"]
        assert is_worded(decision["system"], decision["prompt"])
        assert SYSTEM in client.post(FIRST_POLICY, json=START).json()["move"]["decision"]["prompt"]
    assert cli("rollout", *played, "--out", tmp_path / "data")[0] == 0
    assert all(is_worded(row["system"], row["prompt"]) for row in pq.read_table(tmp_path / "data/data").to_pylist())
    assert cli("push", run, "--repo-id", "a/b", "--dry-run")[0] == 0
    for card in (tmp_path / "data", run.path / "hub"):
        assert TEMPLATE in (card / "README.md").read_text(encoding="utf-8")


def test_an_adapter_passes_it_on_unless_told_otherwise(run, tiny_config, tmp_path):
    settings = {"model": TALKER, "adapter": run, "trainer.max_steps": 1, "prompt.template": None}
    prompt = pyre_rl.train(tiny_config, tmp_path, set=settings).config["prompt"]
    assert (prompt["system"], prompt["template"]) == (SYSTEM, None)


def test_flags_word_an_endpoint_and_a_dataset_that_imitation_inherits(cli, tmp_path):
    flags = (*CORRIDOR, "--episodes", 1, "--system", SYSTEM, "--template", TEMPLATE, "--temp", 0.5)
    with serving(stand_in := StandIn()) as url:
        assert cli("rollout", "--policy", f"{url}/v1", *flags, "--format", "sft", "--out", tmp_path / "data")[0] == 0
    assert is_worded(*(message["content"] for message in stand_in.requests[0]["messages"]))
    assert stand_in.requests[0]["temperature"] == 0.5
    config = {"algorithm": "sft", "model": TALKER, "dataset": tmp_path / "data", "prompt": {"max_tokens": 2}}
    quick = {"trainer.max_steps": 1, "evaluation": {"episodes": 0, "validate_every": 0}}
    pyre_rl.train(config, tmp_path / "run", set=quick)
    assert json.loads((tmp_path / "run" / "adapter" / SETTINGS_FILE).read_text(encoding="utf-8"))["system"] == SYSTEM
