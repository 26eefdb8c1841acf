"""The release's runs and configs still train, to the same losses and weights. See release/README.md."""

import json
import shutil
from pathlib import Path

import pytest
from release import recipes, stored
from release.stored import DATA, assert_holds, assert_same_settings, assert_same_training, read
from tiny import metrics

data, succeed = stored.data, stored.succeed

pytestmark = pytest.mark.usefixtures("data")


@pytest.mark.parametrize("name", recipes.TRAININGS)
def test_the_same_seed_gives_the_losses_gradients_and_weights_of_the_release(succeed, name):
    expected = Path("runs" if name in recipes.RUNS else "expected/trainings", name)
    # The release gave free answers a choice's entropy bonus by default. Now a config has to ask for it.
    bonus = ["--set", "trainer.entropy_coef=0.05"] if name in ("free", "from-adapter", "aliases") else []
    succeed("train", *recipes.TRAININGS[name], "--out", "new", *bonus)
    assert_same_training("new", expected)
    assert_same_settings("new", read(expected / "config.yaml"))
    if name in recipes.RUNS:
        assert_holds(read("new/eval.json"), read(expected / "eval.json"))


@pytest.mark.parametrize("name", recipes.RUNS)
def test_a_run_that_was_cut_short_resumes_to_the_same_end(succeed, name):
    run, whole = Path("runs", name), DATA / "runs" / name
    for folder in ("checkpoints/step-4", "policy" if name == "ppo" else "adapter"):
        shutil.rmtree(run / folder)
    (run / "run.json").write_text((whole / "run.json").read_text().replace('"finished": true', '"finished": false'))
    # As after a kill, a row has been logged since the checkpoint.
    (run / "metrics.jsonl").write_text("".join((whole / "metrics.jsonl").read_text().splitlines(True)[:3]))
    succeed("train", "--resume", "--out", run)
    assert_same_training(run, whole)
    assert_holds(read(run / "eval.json"), read(whole / "eval.json"))
    # The timings show that it went on from the checkpoint, and did not start again.
    assert [row["time/training"] for row in metrics(run)[:2]] == [row["time/training"] for row in metrics(whole)[:2]]
    assert read(run / "run.json").items() >= {"id": read(whole / "run.json")["id"], "finished": True}.items()


@pytest.mark.parametrize("name", recipes.RUNS)
def test_a_finished_run_can_be_made_longer_with_its_first_config(succeed, name):
    succeed("train", f"inputs/{name}.yaml", "--resume", "--out", f"runs/{name}", "--set", "trainer.max_steps=6")
    if name == "sft":
        # The release began this count again at a resume. It now goes on from the checkpoint's.
        file = Path("expected/longer/sft/metrics.jsonl")
        rows = read(file)
        for row in rows[4:]:
            row["num_tokens"] += rows[3]["num_tokens"]
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert_same_training(f"runs/{name}", f"expected/longer/{name}")


@pytest.mark.parametrize("name", read(DATA / "expected/configs.json"))
def test_a_copy_of_a_shipped_config_trains_with_the_same_settings(succeed, name):
    config = Path(f"configs/{name}.yaml")
    succeed("train", config, "--out", "new", "--set", *recipes.shrinking(config.read_text()))
    assert len(metrics(Path("new"))) == 1
    assert_same_settings("new", read("expected/configs.json")[name])
