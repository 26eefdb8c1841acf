import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from peft import AutoPeftModelForCausalLM
from PIL import Image
from safetensors.torch import load_file
from tiny import metrics, plain_logprobs, python, same_weights, untimed

from pyre_sim import load_world
from pyre_sim.errors import RunError
from reward import Scorer
from rollout import load_policy
from train.config.loading import load_config
from train.config.schema import GuardSettings
from train.config.task import make_task
from train.runs.driver import run_training
from train.runs.folder import RunFolder
from train.runs.guards import Guards
from train.runs.logger import RunLogger

SCENARIOS = Path(__file__).with_name("scenarios")

LOAD_WITH_PLAIN_PEFT = """
import json, sys, torch
from peft import AutoPeftModelForCausalLM
model = AutoPeftModelForCausalLM.from_pretrained(sys.argv[1])
print(model(torch.tensor([[5, 6, 7]])).logits[0, -1].log_softmax(-1)[8].item())
assert not {"train", "rollout", "pyre_sim"} & set(sys.modules)
"""


def test_a_run_holds_what_it_promises(trained_run, tiny_config):
    rows, record = metrics(trained_run), json.loads((trained_run / "run.json").read_text())
    assert [(row["step"], row["decisions"]) for row in rows] == [(1, 4), (2, 8), (3, 12), (4, 16)]
    curves = {f"rewards/{name}/mean" for name in Scorer(load_world()).names}
    expected = {"loss", "entropy", "stage", "flat_group_share", "sampler_gap", "time/decisions_per_second"}
    assert len(curves) == 15
    assert all(curves | expected | {"time/simulator", "time/sampler", "time/update"} <= row.keys() for row in rows)
    assert [row["step"] for row in rows if "validation/success/extreme" in row] == [2, 4]
    assert (record["format_version"], record["sampler"]) == (1, "transformers")
    assert {"torch", "trl", "peft"} <= record["versions"].keys()
    assert (
        RunFolder(trained_run).config()
        == make_task(load_config(tiny_config, ["evaluation.episodes=4", "evaluation.validate_every=2"])).config
    )
    assert Image.open(trained_run / "curves.png").width > 500


def test_the_runs_own_table_is_what_eval_reports(cli, trained_run, tiny_model):
    results = json.loads((trained_run / "eval.json").read_text())
    for name, policy in {"trained": trained_run, "untrained": tiny_model, "explorer": "explorer"}.items():
        options = ["--difficulty", "extreme", "--episodes", 4, "--precision", "float32", "--json"]
        assert json.loads(cli("eval", "--policy", policy, *options)[1])["rubrics"] == results[name][0]["rubrics"]
    assert results["trained"][0]["rubrics"] != results["untrained"][0]["rubrics"]


def test_the_best_adapter_is_chosen_on_the_validation_stream(cli, trained_run):
    best = json.loads((trained_run / "best_adapter" / "validation.json").read_text())
    options = ["--policy", trained_run / "best_adapter", "--difficulty", "extreme", "--episodes", 2, "--json"]
    validated, reported = (
        json.loads(cli("eval", *options, "--precision", "float32", *x)[1]) for x in (["--validation"], [])
    )
    assert validated["rubrics"] == best["results"][0]["rubrics"] != reported["rubrics"]
    assert best["score"][0] == max(row.get("validation/success/extreme", 0) for row in metrics(trained_run))


def test_grpo_teaches_a_tiny_model_to_leave(cli, tiny_config, tmp_path):
    building = [f"scenario={SCENARIOS / 'shut_the_fire_in.yaml'}", "curriculum={kind: patience, mix: null}"]
    judged = ["evaluation={episodes: 30, difficulties: null}", "trainer.max_steps=25", "trainer.learning_rate=3e-3"]
    status, output, _ = cli("train", tiny_config, "--out", tmp_path, "--set", *building, *judged)
    results = json.loads((tmp_path / "eval.json").read_text())
    assert status == 0
    assert results["trained"][0]["success_ci95"][0] > results["untrained"][0]["success_ci95"][1]
    assert all(word in output for word in ("untrained", "random", "explorer", "curves.png", "pyre-rl play"))


def test_plain_peft_gives_the_trained_logprobs_in_a_fresh_process(tiny_config, tmp_path):
    trainer = run_training(make_task(load_config(tiny_config)), tmp_path).trainer
    [trained] = plain_logprobs(trainer.model, [5, 6, 7], [8])
    with trainer.model.disable_adapter():
        [untrained] = plain_logprobs(trainer.model, [5, 6, 7], [8])
    assert float(python("-c", LOAD_WITH_PLAIN_PEFT, tmp_path / "adapter").stdout) == pytest.approx(trained, abs=1e-5)
    assert abs(trained - untrained) > 0.01


def test_the_seed_decides_a_run(cli, tiny_config, tmp_path):
    for name, seed in {"first": 1, "again": 1, "other": 2}.items():
        cli("train", tiny_config, "--out", tmp_path / name, "--set", f"seed={seed}")
    assert untimed(tmp_path / "first") == untimed(tmp_path / "again") != untimed(tmp_path / "other")
    assert same_weights(tmp_path / "first" / "adapter", tmp_path / "again" / "adapter")


def test_an_adapter_keeps_its_prompt_settings(cli, tiny_config, tmp_path):
    cli(
        "train",
        tiny_config,
        "--out",
        tmp_path,
        "--set",
        "prompt={style: narrative, memory: trail}",
        "fork.continuation=policy",
        "fork.horizon=2",
    )
    settings = load_policy(tmp_path, load_world()).describe()["prompt"]
    assert (settings["style"], settings["memory"]) == ("narrative", "trail")


def test_a_users_rubric_is_weighted_and_logged(cli, tiny_config, tmp_path):
    (tmp_path / "mine.py").write_text("def alive(facts):\n    return facts['health'] > 0\n")
    mine = [f"reward.custom.alive={tmp_path}/mine.py:alive", "reward.weights.alive=100", "fork.continuation=none"]
    cli("train", tiny_config, "--out", tmp_path / "run", "--set", *mine)
    first = metrics(tmp_path / "run")[0]
    assert first["rewards/alive/mean"] == 1
    assert first["reward"] == pytest.approx(100, abs=1)


def test_unreadable_answers_pay_the_format_penalty(cli, tiny_config, tmp_path):
    free = ["prompt.answers=free", "reward.format_penalty=3", "fork.continuation=none", "guard.window=3"]
    _, _, log = cli("train", tiny_config, "--out", tmp_path, "--set", *free)
    first = metrics(tmp_path)[0]
    assert (first["unreadable_share"], first["rewards/format_penalty/mean"], first["flat_group_share"]) == (1, -1, 1)
    assert first["reward"] == pytest.approx(-3.01)
    assert "100% of the groups in the last 3 updates were flat" in log


def test_a_run_is_never_overwritten_unasked(cli, tiny_config, trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    (run / "notes.txt").write_text("mine")
    status, _, error = cli("train", tiny_config, "--out", run)
    assert (status, "--overwrite" in error) == (2, True)
    for mistake in ("model=no/such-model", "lora.target_modules=[no_such_layer]"):
        assert cli("train", tiny_config, "--out", run, "--overwrite", "--set", mistake)[0] == 2
    assert metrics(run) == metrics(trained_run)
    assert cli("train", tiny_config, "--out", run, "--overwrite", "--set", "trainer.max_steps=1")[0] == 0
    assert (len(metrics(run)), (run / "notes.txt").read_text(), (run / "best_adapter").exists()) == (1, "mine", False)


@pytest.mark.parametrize("flag", [(), ("--overwrite",), ("--resume",)])
def test_a_folder_that_is_not_a_run_is_left_alone(cli, tiny_config, tmp_path, flag):
    (tmp_path / "config.yaml").write_text("thesis")
    assert cli("train", tiny_config, "--out", tmp_path, *flag)[0] == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["thesis"]


def test_two_processes_cannot_train_in_one_folder(cli, trained_run, tmp_path):
    folder = RunFolder(shutil.copytree(trained_run, tmp_path / "run"))
    folder.lock()
    status, _, error = cli("train", "--resume", "--out", folder.path)
    folder.unlock()
    assert (status, "another process" in error) == (2, True)


def test_a_loss_that_is_not_finite_reaches_no_checkpoint(cli, tiny_config, tmp_path, monkeypatch):
    from train.trl_bridge.grpo_trainer import SharedPromptTrainer

    real = SharedPromptTrainer._compute_loss
    monkeypatch.setattr(
        SharedPromptTrainer,
        "_compute_loss",
        lambda self, *batch: real(self, *batch) * (np.nan if self.state.global_step == 2 else 1),
    )
    status, _, error = cli("train", tiny_config, "--out", tmp_path, "--set", "trainer.save_steps=1")
    assert (status, "not finite at update 3" in error, "--resume" in error) == (1, True, False)
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["step-1", "step-2"]
    assert len(metrics(tmp_path)) == 2
    assert not (tmp_path / "adapter").exists()


@pytest.mark.parametrize("ruin", ["trainer.learning_rate=1e30", "trainer.adam_epsilon=1e-60"])
def test_a_last_update_that_ruins_the_weights_replaces_no_run(cli, tiny_config, trained_run, tmp_path, ruin):
    run = shutil.copytree(trained_run, tmp_path / "run")
    status, _, error = cli("train", tiny_config, "--out", run, "--overwrite", "--set", "trainer.max_steps=1", ruin)
    assert (status, "overflow or are not finite after update 1" in error) == (1, True), error
    assert same_weights(run / "adapter", trained_run / "adapter")
    assert not list(RunFolder(run).replacement.checkpoints.glob("step-*"))


def test_a_surge_of_unreadable_answers_stops_the_run_and_keeps_the_best(cli, tiny_config, tmp_path, monkeypatch):
    world, read = type(load_world()), []

    def collapsing(self, text):
        read.append(text)
        return None if (tmp_path / "best_adapter").exists() else len(read) % 4

    monkeypatch.setattr(world, "parse_action", collapsing)
    settings = [
        "prompt={answers: free, max_tokens: 1}",
        "guard.window=2",
        "evaluation.validate_every=2",
        "trainer.save_steps=1",
    ]
    status, _, error = cli("train", tiny_config, "--out", tmp_path, "--set", *settings)
    assert (status, "surged from 0% to 50% by update 3" in error) == (1, True)
    assert json.loads((tmp_path / "best_adapter" / "validation.json").read_text())["step"] == 2
    assert max(path.name for path in (tmp_path / "checkpoints").iterdir()) == "step-2"


def test_a_model_that_starts_unreadable_is_allowed_to_learn():
    guards = Guards(GuardSettings(window=2), print)
    row = {"step": 1, "loss": 0.0, "grad_norm": 1.0, "flat_group_share": 0.0}
    for share in (1, 1, 0.9, 1, 0.5, 0.2, 0.2, 0.9):
        guards.check(row | {"unreadable_share": share})
    with pytest.raises(RunError, match="from 20% to 90%"):
        guards.check(row | {"unreadable_share": 0.9})


@pytest.mark.parametrize(("lora", "waits"), [({}, True), ({"init_lora_weights": "olora"}, False)])
def test_the_untrained_model_is_evaluated_last_if_training_leaves_it_whole(
    cli, tiny_config, tmp_path, monkeypatch, lora, waits
):
    evaluated, real = [], RunLogger._add_results

    def noting(logger, name, policy):
        evaluated.append((name, logger._learner.step))
        real(logger, name, policy)

    monkeypatch.setattr(RunLogger, "_add_results", noting)
    cli(
        "train", tiny_config, "--out", tmp_path, "--set", "evaluation.episodes=1", "trainer.max_steps=1", f"lora={lora}"
    )
    cli("train", "--resume", "--out", tmp_path, "--set", "trainer.max_steps=2")
    assert evaluated[2:] == [("untrained", int(waits)), ("trained", 1), ("trained", 2)]


@pytest.mark.parametrize(
    ("lora", "layers"),
    [
        ({"top_layers": 1}, {"1"}),
        ({"top_layers": 8}, {"0", "1"}),
        ({"top_layers": 1, "layers_to_transform": [0], "target_modules": ["q_proj"]}, {"0"}),
    ],
)
def test_the_top_layers_alone_are_adapted_and_load_again(cli, tiny_config, tmp_path, lora, layers):
    assert cli("train", tiny_config, "--out", tmp_path, "--set", "trainer.max_steps=1", f"lora={lora}")[0] == 0
    model = AutoPeftModelForCausalLM.from_pretrained(tmp_path / "adapter")
    assert {name.split(".")[4] for name, part in model.named_parameters() if "lora_B" in name} == layers
    assert {name.split(".")[4] for name in load_file(tmp_path / "adapter/adapter_model.safetensors")} == layers


@pytest.mark.parametrize("count", ["0", "1.5", "true", "all"])
def test_a_bad_count_of_top_layers_is_refused(cli, tiny_config, tmp_path, count):
    status, _, error = cli("train", tiny_config, "--out", tmp_path, "--set", f"lora.top_layers={count}")
    assert (status, "lora.top_layers" in error) == (2, True)


def test_the_table_says_when_the_untrained_model_played_fewer_episodes(cli, tiny_config, tmp_path):
    settings = ["evaluation={episodes: 3, untrained_episodes: 2}", "trainer.max_steps=1"]
    output = cli("train", tiny_config, "--out", tmp_path, "--set", *settings)[1]
    results = json.loads((tmp_path / "eval.json").read_text())
    assert [results[name][0]["episodes"] for name in ("untrained", "trained", "random")] == [2, 3, 3]
    assert "untrained, 2 episodes" in output and "random," not in output


def test_the_quickstart_starts_from_an_adapter_of_any_layers(cli, trained_run, tmp_path):
    settings = [f"adapter={trained_run}", "trainer.max_steps=1", "evaluation.episodes=0"]
    assert cli("train", "quickstart", "--out", tmp_path, "--set", *settings)[0] == 0
