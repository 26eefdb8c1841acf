import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
import pytest
from datasets import load_dataset
from huggingface_hub import DatasetCard
from peft import LoraConfig
from PIL import Image
from safetensors.torch import load_file, save_file
from tiny import plain_logprobs
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

from pyre_sim import load_world
from reward import Scorer
from rollout import load_policy
from rollout.dataset.job import DatasetFolder
from rollout.seeds import Stream

WORLD = load_world()
SCORER = Scorer(WORLD)
SCENARIOS = Path(__file__).with_name("scenarios")
ROW = np.arange(1)


@pytest.fixture
def rollout(cli, tmp_path):
    def rollout(*options, name="data", policy="explorer"):
        status, _, log = cli("rollout", "--policy", policy, "--out", tmp_path / name, "--episodes", 6, *options)
        assert status == 0, log
        return tmp_path / name

    return rollout


def rows_of(folder):
    return load_dataset(str(folder), split="train").to_list()


def episodes_of(folder):
    episodes = defaultdict(list)
    for row in rows_of(folder):
        episodes[row["episode"]].append(row)
    return list(episodes.values())


def parts_of(folder):
    return {path.name: path.read_bytes() for path in (folder / "data").iterdir()}


@pytest.mark.parametrize("policy", ["explorer", "hinted"])
def test_every_episode_replays_from_its_seed_and_actions(rollout, policy):
    episodes = episodes_of(rollout(policy=policy))
    assert [rows[0]["episode"] for rows in episodes] == list(range(18))
    assert [rows[0]["difficulty"] for rows in episodes] == ["easy", "medium", "hard"] * 6
    for rows in episodes:
        assert rows[0]["seed"] >> 50 == Stream.DATASET
        replay = WORLD.reset([rows[0]["seed"]], rows[0]["difficulty"])
        for step, row in enumerate(rows):
            assert replay.views(ROW, "brief", "map", labelled=True)[0].text in row["prompt"]
            scores = SCORER(replay.step(ROW, np.array([WORLD.parse_action(row["action"])])))[0, :14]
            assert [row[name] for name in SCORER.published] == scores.tolist()
            assert (row["step"], row["reward"], row["logprob"]) == (step, pytest.approx(scores.sum()), None)
            assert row["return_to_go"] == pytest.approx(sum(later["reward"] for later in rows[step:]))
        assert {row["ending"] for row in rows} == {["running", "success", "death", "timeout"][replay.endings[0]]}


def test_the_card_states_the_job_and_its_figures(rollout):
    folder = rollout("--difficulty", "hard", "--seed", 3, policy="oracle")
    card, episodes = DatasetCard.load(folder / "README.md").text, episodes_of(folder)
    successes = sum(rows[0]["ending"] == "success" for rows in episodes)
    assert f"| hard | 6 | {successes / 6:.1%}" in card
    assert f"{episodes[0][0]['seed']} to {episodes[-1][0]['seed']}" in card
    assert "| Format version | 1 |" in card and "oracle (privileged" in card
    assert all(f"| {name} |" in card.replace("\\", "") for name in episodes[0][0])


def test_a_folder_that_is_written_anew_is_not_read_from_the_cache(rollout):
    first = rows_of(folder := rollout("--shard", "0/2"))
    assert len(rows_of(rollout())) > len(first)
    shutil.rmtree(folder)
    assert rows_of(rollout("--shard", "0/2", "--seed", 1))[0]["seed"] != first[0]["seed"]


def test_a_models_rows_hold_its_logprobs(rollout, trained_run):
    options = ["--episodes", 1, "--difficulty", "extreme", "--precision", "float32"]
    [rows] = episodes_of(rollout(*options, policy=trained_run))
    policy = load_policy(trained_run, WORLD, precision="float32")
    [view], tokenizer = policy.writer.views(WORLD.reset([rows[0]["seed"]], "extreme"), ROW), policy.writer.tokenizer
    ids = tokenizer.encode(rows[0]["prompt"]), tokenizer.encode(rows[0]["completion"]), policy.writer.allowed_ids(view)
    assert [rows[0]["logprob"]] == pytest.approx(plain_logprobs(policy.sampler.model, *ids), abs=1e-4)


def test_groups_and_preferences_come_from_forks_of_one_decision(rollout):
    building = ["--scenario", SCENARIOS / "detour.yaml", "--episodes", 1, "--continuation", "none"]
    groups = rows_of(rollout(*building, "--format", "groups", name="groups"))
    first = dict(zip(groups[0]["completions"], groups[0]["rewards"], strict=True))
    assert (first[" east"], first[" south"], first[" wait"]) == pytest.approx((0.31, -0.14, -0.01))
    assert sum(groups[0]["advantages"]) == pytest.approx(0)
    pairs = rows_of(rollout(*building, "--format", "Preference", name="pairs"))
    assert (pairs[0]["chosen"], pairs[0]["rejected"], pairs[0]["margin"]) == (" east", " south", pytest.approx(0.45))
    assert [pair["margin"] for pair in pairs] == pytest.approx([np.ptp(group["rewards"]) for group in groups])
    wide = rows_of(rollout(*building, "--format", "preference", "--min-margin", 1, name="wide"))
    assert wide == [pair for pair in pairs if pair["margin"] > 1] != []


def test_forks_follow_their_own_episode_as_others_end(rollout):
    options = ["--difficulty", "extreme", "--continuation", "none"]
    groups, steps = (rows_of(rollout(*options, "--format", name, name=name)) for name in ("groups", "steps"))
    assert [group["progress_reward"][0] for group in groups] == [step["progress_reward"] for step in steps]


def test_a_models_group_has_the_size_asked_for(rollout, tiny_model):
    options = ["--format", "groups", "--group-size", 5, "--episodes", 1, "--difficulty", "extreme"]
    assert {len(row["logprobs"]) for row in rows_of(rollout(*options, policy=tiny_model))} == {5}


def test_successful_only_keeps_exactly_the_successes(rollout):
    options = ["--difficulty", "hard", "--episodes", 40]
    steps = rows_of(rollout(*options, name="steps", policy="random"))
    folder = rollout(*options, "--format", "sft", "--successful-only", policy="random")
    assert 0 in [summary["rows"] for summary in DatasetFolder(folder).summaries(DatasetFolder(folder).job()).values()]
    kept = [(row["prompt"], row["completion"]) for row in steps if row["ending"] == "success"]
    assert [(row["prompt"], row["completion"]) for row in rows_of(folder)] == kept != []


@pytest.mark.parametrize("answers", ["choice", "free"])
@pytest.mark.parametrize(
    ("kind", "trainer", "config"), [("sft", SFTTrainer, SFTConfig), ("preference", DPOTrainer, DPOConfig)]
)
def test_trl_trains_on_the_rows_unchanged(rollout, tiny_model, tmp_path, kind, trainer, config, answers):
    rows = load_dataset(str(rollout("--format", kind, "--answers", answers, "--episodes", 1)), split="train")
    args = config(
        tmp_path / "out",
        max_steps=12,
        learning_rate=1e-2,
        logging_steps=6,
        use_cpu=True,
        bf16=False,
        save_strategy="no",
    )
    learning = trainer(
        str(tiny_model), args=args, train_dataset=rows, peft_config=LoraConfig(target_modules="all-linear")
    )
    learning.train()
    early, late = (row["loss"] for row in learning.state.log_history if "loss" in row)
    assert late < early


def test_the_rows_are_the_same_however_the_job_is_split(cli, rollout):
    whole = rollout(name="whole", policy="hinted")
    assert parts_of(rollout("--workers", 2, name="workers", policy="hinted")) == parts_of(whole)
    first, *others = (rollout("--shard", f"{index}/3", name=f"machine-{index}", policy="hinted") for index in range(3))
    assert "incomplete" in (first / "README.md").read_text()
    assert "lacks" in cli("push", first, "--repo-id", "a/b", "--dry-run")[2]
    assert sum(len(parts_of(folder)) for folder in (first, *others)) == len(parts_of(whole))
    for other in others:
        shutil.copytree(other / "data", first / "data", dirs_exist_ok=True)
    assert parts_of(rollout(name="machine-0", policy="hinted")) == parts_of(whole)
    assert (first / "README.md").read_text() == (whole / "README.md").read_text()


def test_a_killed_job_finishes_with_nothing_lost_or_repeated(rollout, tmp_path):
    options, folder = ["--episodes", "400", "--workers", "2"], tmp_path / "data"
    command = [sys.executable, "-m", "pyre_rl", "rollout", "--policy", "explorer", "--out", folder, *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not list(folder.glob("data/*.parquet")):
            assert process.poll() is None
            time.sleep(0.005)
        workers = psutil.Process(process.pid).children()
        os.kill(process.pid, signal.SIGKILL)
    while any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers):
        time.sleep(0.05)
    done = {path: path.stat().st_mtime_ns for path in folder.glob("data/*.parquet")}
    (folder / "data" / ".part-00031.parquet.partial").write_text("half")
    assert 0 < len(done) < 32
    assert parts_of(rollout("--episodes", 400)) == parts_of(rollout("--episodes", 400, name="unbroken"))
    assert {path: path.stat().st_mtime_ns for path in done} == done


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("--seed 1", "seed"),
        ("--policy random", "policy.name"),
        ("--format sft", "format"),
        ("--memory none", "prompt.memory"),
    ],
)
def test_another_jobs_folder_is_refused_by_name(cli, rollout, change, named):
    folder = rollout()
    before = parts_of(folder)
    status, _, error = cli("rollout", "--policy", "explorer", "--episodes", 6, "--out", folder, *change.split())
    assert (status, f"{named} is" in error, parts_of(folder)) == (2, True, before)


def test_another_precision_or_other_weights_are_another_job(cli, rollout, trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    options = ["--episodes", 1, "--scenario", SCENARIOS / "detour.yaml", "--precision", "float32"]
    again = ["rollout", "--policy", run, "--out", rollout(*options, policy=run), *options]
    assert "precision is" in cli(*again, "--precision", "bfloat16")[2]
    weights = run / "adapter" / "adapter_model.safetensors"
    save_file({name: weight + 1 for name, weight in load_file(weights).items()}, weights)
    assert "weights_sha256 is" in cli(*again)[2]


def test_strange_files_are_refused(cli, rollout, tmp_path):
    mine, other = rollout("--shard", "0/2"), rollout("--seed", 1, name="other")
    shutil.copy(other / "data" / "part-00001.parquet", mine / "data")
    assert "another job's data" in cli("rollout", "--policy", "explorer", "--episodes", 6, "--out", mine)[2]
    assert "not empty" in cli("rollout", "--policy", "explorer", "--out", tmp_path)[2]
    assert "0/4" in cli("rollout", "--policy", "explorer", "--out", tmp_path / "new", "--shard", "2/2")[2]


def test_push_takes_a_dataset(cli, hub, rollout):
    folder = rollout()
    (folder / "notes.txt").write_text("private")
    hub.add("team/rollouts", {"data/part-00099.parquet": b"stale"}, kind="dataset")
    assert cli("push", folder, "--repo-id", "team/rollouts")[0] == 0
    expected = {f"data/{name}": content for name, content in parts_of(folder).items()}
    expected |= {name: (folder / name).read_bytes() for name in ("README.md", "job.json")}
    assert hub.repos["team/rollouts"]["files"] == expected


def test_eval_saves_episodes_that_play_replays(cli, tmp_path):
    command = [
        "eval",
        "--policy",
        "hinted",
        "--difficulty",
        "hard",
        "--episodes",
        3,
        "--json",
        "--save",
        tmp_path / "saved",
    ]
    result = json.loads(cli(*command)[1])
    saved = [json.loads(line) for line in (tmp_path / "saved").read_text().splitlines()]
    assert sum(step["reward"] for episode in saved for step in episode["steps"]) / 3 == pytest.approx(
        result["mean_return"]
    )
    assert "exists already" in cli(*command)[2]
    (tmp_path / "actions").write_text("\n".join(step["action"] for step in saved[2]["steps"]))
    replay = ["play", "--difficulty", "hard", "--seed", saved[2]["seed"], "--actions", tmp_path / "actions", "--json"]
    steps = [json.loads(line) for line in cli(*replay, "--gif", tmp_path / "episode.gif")[1].splitlines()]
    assert [step["rubrics"] for step in steps] == [step["rubrics"] for step in saved[2]["steps"]]
    assert Image.open(tmp_path / "episode.gif").n_frames == len(steps) + 1
