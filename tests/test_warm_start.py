import json
import os
import signal
from pathlib import Path

import pytest
import torch
from test_resume import during_call
from tiny import build_learner, disturb_adapter, metrics, same_weights, untimed
from trl import SFTTrainer

from pyre_rl.cli import main
from train.pool import Pool
from train.runs.folder import RunFolder
from train.runs.logger import RunLogger

SCENARIO = Path(__file__).with_name("scenarios") / "shut_the_fire_in.yaml"
IN_THE_SCENARIO = [f"scenario={SCENARIO}", "evaluation={episodes: 20, difficulties: null}", "curriculum={mix: null}"]


def make_dataset(folder, *options):
    policy = ["--policy", "explorer", "--scenario", str(SCENARIO), "--episodes", "20", "--memory", "trail"]
    main(["rollout", *policy, "--format", "sft", "--out", str(folder), *options])
    return folder


def sft_command(model, dataset, out, *more):
    quick = "trainer={max_steps: 12, learning_rate: 1e-2, per_device_train_batch_size: 8, bf16: false}"
    settings = [f"model={model}", f"dataset={dataset}", quick, *IN_THE_SCENARIO, *more]
    return ["train", "warm-start", "--out", str(out), "--set", *settings]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return make_dataset(tmp_path_factory.mktemp("dataset"))


@pytest.fixture(scope="module")
def warm(tiny_model, dataset, tmp_path_factory):
    out = tmp_path_factory.mktemp("warm")
    main(sft_command(tiny_model, dataset, out))
    return out


def test_imitation_learns_and_takes_the_datasets_prompt_settings(cli, warm):
    results = json.loads((warm / "eval.json").read_text())
    assert results["trained"][0]["success_ci95"][0] > results["untrained"][0]["success_ci95"][1]
    assert json.loads((warm / "adapter" / "prompt_settings.json").read_text())["memory"] == "trail"
    assert [row["step"] for row in metrics(warm)] == list(range(1, 13))
    assert cli("push", warm, "--repo-id", "a/b", "--dry-run")[0] == 0


def test_imitation_of_free_answers(cli, tiny_model, tmp_path):
    dataset = make_dataset(tmp_path / "data", "--answers", "free")
    assert cli(*sft_command(tiny_model, dataset, tmp_path / "run", "evaluation.episodes=0"))[0] == 0
    assert metrics(tmp_path / "run")[-1]["loss"] < metrics(tmp_path / "run")[0]["loss"] - 0.5


def test_imitation_resumes_exactly(cli, tiny_model, dataset, warm, tmp_path, monkeypatch):
    during_call(monkeypatch, RunLogger, "log_update", 5, lambda: os.kill(os.getpid(), signal.SIGTERM))
    assert "Update 5 is saved" in cli(*sft_command(tiny_model, dataset, tmp_path))[2]
    assert cli("train", "--resume", "--out", tmp_path)[0] == 0
    assert [row["loss"] for row in metrics(tmp_path)] == [row["loss"] for row in metrics(warm)]
    assert same_weights(tmp_path / "adapter", warm / "adapter")


def test_grpo_starts_from_an_adapter_and_resumes_from_its_own(cli, warm, tmp_path, monkeypatch):
    def command(name):
        small = "trainer={max_steps: 4, per_device_train_batch_size: 32, num_generations: 8, beta: 0.1, bf16: false}"
        return ["train", "--out", tmp_path / name, "--set", f"adapter={warm}", small, *IN_THE_SCENARIO]

    assert cli(*command("unbroken"))[0] == 0
    started, ended = (json.loads((run / "eval.json").read_text()) for run in (tmp_path / "unbroken", warm))
    assert started["starting adapter"] == ended["trained"]
    assert metrics(tmp_path / "unbroken")[0]["kl"] == 0
    assert RunFolder(tmp_path / "unbroken").config().model == RunFolder(warm).config().model
    assert not same_weights(tmp_path / "unbroken" / "adapter", warm / "adapter")

    during_call(monkeypatch, Pool, "advance", 3, lambda: os.kill(os.getpid(), signal.SIGTERM))
    cli(*command("broken"))
    assert cli("train", "--resume", "--out", tmp_path / "broken")[0] == 0
    assert untimed(tmp_path / "broken") == untimed(tmp_path / "unbroken")
    assert same_weights(tmp_path / "broken" / "adapter", tmp_path / "unbroken" / "adapter")


def test_contradictions_are_refused_by_name(cli, tiny_model, dataset, warm, tmp_path):
    main(["rollout", "--policy", "wait", "--episodes", "1", "--out", str(tmp_path / "steps")])
    out = tmp_path / "run"
    for command, named in [
        (sft_command(tiny_model, dataset, out, "prompt.memory=map"), "memory is 'map'"),
        (sft_command(tiny_model, tmp_path / "steps", out), "--format sft"),
        (sft_command(tiny_model, tmp_path / "none", out), "neither a folder"),
        (sft_command(tiny_model, dataset, out, "trainer.num_generations=4"), "trainer.num_generations"),
        (["train", "--out", out, "--set", f"dataset={dataset}"], "algorithm: sft"),
        (["train", "--out", out, "--set", f"adapter={warm}", "model=other/model"], "was trained on"),
        (["train", "--out", out, "--set", f"adapter={warm}", "lora.r=4"], "lora.r"),
        (["train", "--out", out, "--set", f"adapter={tiny_model}"], "holds no adapter"),
        (["train", "--out", warm, "--overwrite", "--set", f"adapter={warm}"], "would be overwritten"),
    ]:
        status, _, error = cli(*command)
        assert (status, named in error, out.exists()) == (2, True, False), error


@pytest.mark.parametrize("counted", [None, 40])
def test_imitation_has_the_loss_gradients_and_metrics_of_stock_trl(tiny_model, dataset, tmp_path, counted):
    settings = (f"model={tiny_model}", f"dataset={dataset}", "trainer.bf16=false")
    trainer = build_learner("warm-start", tmp_path, *settings).trainer
    disturb_adapter(trainer.model)
    scored = []
    trainer.model.get_output_embeddings().register_forward_hook(lambda _, __, logits: scored.append(logits.shape[1]))
    batch, found = next(iter(trainer.get_train_dataloader())), []
    for kind in (type(trainer), SFTTrainer):
        trainer.model.train().zero_grad()
        loss = kind.compute_loss(trainer, trainer.model, dict(batch), num_items_in_batch=counted)
        loss.backward()
        found.append([loss, *(weight.grad.clone() for weight in trainer.model.parameters() if weight.requires_grad)])
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-4)
    logged = trainer._metrics["train"]
    assert scored == [(batch["labels"] != -100).sum()]
    assert all(
        logged[name][0] == pytest.approx(logged[name][1], rel=1e-4) for name in ("entropy", "mean_token_accuracy")
    )
    assert logged["num_tokens"] == [2 * batch["attention_mask"].sum()]
