"""PPO with the real MaskablePPO, on networks small enough to train in a second."""

import json
import os
import re
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import torch
import wandb
from huggingface_hub import ModelCard, constants
from safetensors.numpy import load_file, save_file
from test_tracking import values, wandb_records

from pyre_rl.cli import main
from pyre_sim import Ending, load_world
from rollout import evaluate, load_policy
from rollout.policies.loading import identify
from rollout.policies.network import NetworkPolicy
from rollout.seeds import STREAM_BITS, Stream
from train.config.loading import load_config
from train.config.task import make_task
from train.pool import Pool
from train.runs.driver import make_learner
from train.runs.folder import RunFolder
from train.runs.logger import RunLogger

WORLD = load_world()
CORRIDOR = Path(__file__).with_name("scenarios") / "corridor_calm.yaml"
SMALL = [
    "ppo={envs: 4, trunk: [8, 8], max_episodes: 0}",
    "curriculum={stages: [extreme, hard], window: 1, gate: 0, patience: 1}",
    "evaluation={episodes: 3, validate_every: 2, validation_episodes: 2, difficulties: [extreme]}",
    "trainer={max_steps: 6, n_steps: 24, batch_size: 48, n_epochs: 1, save_steps: 2}",
]
"""For `ppo-published`, whose stacked frames, shaping and stages a resume must all bring back."""


def small(out, *more):
    return ["train", "ppo-published", "--out", str(out), "--set", *SMALL, *more]


def untimed(run):
    return [{key: value for key, value in row.items() if "time/" not in key} for row in RunFolder(run).metrics()]


def learner_for(name, *settings):
    learner = make_learner(make_task(load_config(name, settings)))
    learner.load(RunFolder(Path("unwritten")), ExitStack())
    return learner


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("ppo")
    main(small(out))
    return out


@pytest.fixture
def run(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "run")


def test_it_learns_to_leave(cli, tmp_path):
    trainer = "trainer={max_steps: 12, batch_size: 256, learning_rate: 3e-3, policy_kwargs: {net_arch: [32]}}"
    settings = ["ppo={envs: 64, final_learning_rate_share: 1}", trainer, "curriculum.mix={hard: 1}"]
    evaluation = "evaluation={episodes: 100, difficulties: [hard], validate_every: 0}"
    assert cli("train", "ppo", "--out", tmp_path, "--set", *settings, evaluation)[0] == 0
    results = json.loads((tmp_path / "eval.json").read_text())
    [before], [after] = results["untrained"], results["trained"]
    assert before["success_rate"] < 0.15 < 0.3 < after["success_rate"]
    assert (after["privileged"], after["encoding"]) == (False, "egocentric")


def test_a_run_leaves_its_folder(unbroken):
    folder = RunFolder(unbroken)
    rows, record = folder.metrics(), folder.record()
    assert [(row["step"], row["world_steps"], row["decisions"]) for row in rows] == [
        (step, 96 * step, 96 * step) for step in range(1, 7)
    ]
    assert {"loss", "time/training", "success/extreme", "validation/success/extreme", "shaping"} <= rows[-1].keys()
    assert rows[-1]["stage"] == 1
    assert rows[-1]["episodes"] == sum(count for key, count in rows[-1].items() if key.startswith("played/")) > 0
    assert [row["learning_rate"] for row in rows] == pytest.approx(3e-4 * (1 - 0.9 * np.arange(6) / 6))
    assert (record["finished"], record["privileged"], "sb3-contrib" in record["versions"]) == (True, True, True)
    assert not re.search("SmolLM|lora|prompt", folder.config_file.read_text())
    assert sorted(path.name for path in folder.checkpoints.iterdir()) == ["step-4", "step-6"]
    assert {path.suffix for path in unbroken.glob("*/**/*.*")} == {".json", ".safetensors"}
    assert folder.curves_file.exists()


@pytest.mark.parametrize(("owner", "method", "call", "saved"), [(Pool, "step", 60, 3), (RunLogger, "_validate", 2, 4)])
def test_ctrl_c_saves_and_the_resume_is_exact(cli, unbroken, tmp_path, monkeypatch, owner, method, call, saved):
    real, calls = getattr(owner, method), []

    def interrupting(*arguments):
        calls.append(None)
        if len(calls) == call:
            os.kill(os.getpid(), signal.SIGINT)
        return real(*arguments)

    monkeypatch.setattr(owner, method, interrupting)
    status, _, error = cli(*small(tmp_path))
    assert (status, f"Update {saved} is saved" in error) == (130, True)
    assert "no policy" in cli("eval", "--policy", tmp_path)[2]
    assert cli("train", "--resume", "--out", tmp_path)[0] == 0
    assert untimed(tmp_path) == untimed(unbroken)
    for name in ("policy/network.safetensors", "best_policy/network.safetensors", "eval.json"):
        assert (tmp_path / name).read_bytes() == (unbroken / name).read_bytes()


def test_a_resume_may_lengthen_a_run_but_not_change_it(cli, run):
    assert "trainer.gamma" in cli("train", "--resume", "--out", run, "--set", "trainer.gamma=0.5")[2]
    assert cli("train", "--resume", "--out", run, "--set", "trainer.max_steps=7")[0] == 0
    assert [row["step"] for row in untimed(run)] == list(range(1, 8))


def test_max_episodes_ends_the_run(cli, tmp_path):
    assert cli(*small(tmp_path, "ppo.max_episodes=7", "evaluation.episodes=0"))[0] == 0
    *earlier, last = untimed(tmp_path)
    assert all(row["episodes"] < 7 <= last["episodes"] for row in earlier) and 1 < last["step"] < 6


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_diverged_run_saves_nothing(cli, tmp_path):
    status, _, error = cli(*small(tmp_path, "ppo.reward_scale=1e30", "evaluation.episodes=0"))
    assert (status, "not finite" in error) == (1, True)
    assert not list(tmp_path.rglob("*.safetensors"))


def test_the_signal_is_the_weighted_rubrics_and_a_timeout_ends_it(tmp_path):
    (tmp_path / "short.yaml").write_text(CORRIDOR.read_text().replace("max_steps: 80", "max_steps: 5"))
    settings = ["ppo={envs: 1, reward_scale: 0.5}", "reward.weights={time_step_penalty: 3}", "trainer.batch_size=32"]
    env = learner_for("ppo", f"scenario={tmp_path}/short.yaml", "curriculum.mix=null", *settings).env
    assert env.pool.episodes.seeds[0] >> STREAM_BITS == Stream.TRAINING
    env.reset()
    twin, row, scorer = env.pool.episodes.fork(np.array([0])), np.array([0]), env._scorer
    while len(twin.running()):
        scores = dict(zip(scorer.names, scorer(twin.step(row, np.array([WORLD.idle_action])))[0], strict=True))
        _, [reward], [done], [info] = env.step(np.array([4]))
        expected = sum(scores.values()) + 2 * scores["time_step_penalty"] + scores["outcome"]
        assert (reward, done, info) == (pytest.approx(expected / 2), bool(twin.endings[0]), {})
    assert twin.endings[0] == Ending.TIMEOUT


def test_the_published_network_has_its_published_shape():
    policy = learner_for("ppo-published", "trainer.policy_kwargs.ortho_init=false").model.policy
    assert round(sum(part.numel() for part in policy.parameters()), -5) == 12_100_000
    layers = [type(layer).__name__ for layer in policy.features_extractor.layers]
    assert layers == ["LayerNorm", *["Linear", "LayerNorm", "ReLU"] * 2, "Linear", "ReLU"]


@pytest.mark.parametrize("trunk", [[], [16, 8]])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_the_saved_network_gives_the_trainers_probabilities(trunk, activation):
    learner = learner_for("ppo", f"ppo.trunk={trunk}", f"trainer.policy_kwargs.activation_fn={activation}")
    observations = learner.env.reset()
    with torch.no_grad():
        for part in learner.model.policy.parameters():
            part += 0.1 * torch.randn_like(part)
        expected = learner.model.policy.get_distribution(torch.from_numpy(observations)).distribution.probs
    assert torch.allclose(torch.from_numpy(learner.network()(observations)).softmax(1), expected, atol=1e-5)


def test_sampling_follows_the_probabilities_whatever_the_batch():
    network = learner_for("ppo").network()
    last = len(network.layout.layers) - 1
    network.weights[f"{last}.weight"][:], network.weights[f"{last}.bias"][:] = 0, np.log([9, 1, 2, 9, 3])
    world, rows = load_world(scenario=CORRIDOR), np.arange(3000)
    episodes = world.reset(rows, world.difficulties[0])
    _, [slots], [mask] = episodes.encode("egocentric", rows[:1])
    for temperature in (1, 0.5):
        actions = NetworkPolicy(world, network, temperature).act(episodes, rows).actions
        odds = np.array([9, 1, 2, 9, 3]) ** (1 / temperature) * mask
        assert (actions[:, None] == slots).mean(axis=0) == pytest.approx(odds / odds.sum(), abs=0.03)
        assert set(actions) == set(slots[mask])
    assert np.array_equal(NetworkPolicy(world, network, 0.5).act(episodes, rows[::-7]).actions, actions[::-7])
    assert set(NetworkPolicy(world, network, 0).act(episodes, rows).actions) == {world.idle_action}


def test_eval_play_and_rollout_take_the_run(cli, unbroken, tmp_path):
    episodes = ["--policy", unbroken, "--difficulty", "extreme", "--json"]
    result = json.loads(cli("eval", *episodes, "--episodes", 3, "--save", tmp_path / "saved.jsonl")[1])
    [trained] = json.loads((unbroken / "eval.json").read_text())["trained"]
    assert {key: result[key] for key in trained} == trained
    saved = json.loads((tmp_path / "saved.jsonl").read_text().splitlines()[0])
    assert (saved["policy"]["privileged"], saved["policy"]["encoding"]) == (True, "published")
    played = [json.loads(line) for line in cli("play", *episodes, "--seed", saved["seed"])[1].splitlines()]
    assert [step["action"] for step in played] == [step["action"] for step in saved["steps"]]
    report = json.loads(cli("rollout", *episodes, "--episodes", 2, "--out", tmp_path / "data")[1])
    assert report["complete"] and "(privileged" in (tmp_path / "data" / "README.md").read_text()


def edit_layout(**changes):
    def edit(folder):
        path = folder / "network.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


def edit_weights(change):
    return lambda folder: save_file(change(load_file(folder / "network.safetensors")), folder / "network.safetensors")


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (edit_layout(format_version=2), "format version 2"),
        (edit_layout(world="flood"), "'flood'"),
        (edit_layout(encoding="egocentric"), "does not fit"),
        (edit_layout(layers=["layer_norm", "linear"]), "8 actions, not 37"),
        (edit_layout(layers=["os.system"]), "layers.0"),
        (edit_weights(lambda weights: weights | {"1.bias": weights["1.bias"] * np.nan}), "not finite"),
        (edit_weights(lambda weights: {"0.bias": weights["0.bias"]}), "no weights"),
        (lambda folder: (folder / "network.safetensors").write_bytes(b"cut"), "cannot read"),
        (lambda folder: (folder / "network.safetensors").unlink(), "cannot read"),
    ],
)
def test_a_damaged_policy_is_named_and_has_another_hash(cli, unbroken, tmp_path, damage, named):
    folder = shutil.copytree(unbroken / "policy", tmp_path / "policy")
    whole = identify(str(folder), WORLD)["weights_sha256"]
    assert whole == identify(str(unbroken), WORLD)["weights_sha256"]
    damage(folder)
    status, _, error = cli("eval", "--policy", folder, "--episodes", 1)
    assert (status, named in error) == (2, True), error
    assert identify(str(folder), WORLD)["weights_sha256"] != whole


def test_a_pushed_run_has_a_truthful_card_and_loads_by_its_id(cli, hub, run, tmp_path, monkeypatch):
    assert cli("train", "--resume", "--out", run, "--set", "trainer={push_to_hub: true, hub_model_id: me/ppo}")[0] == 0
    files = hub.repos["me/ppo"]["files"]
    assert cli("push", run, "--repo-id", "me/again")[0] == 0
    assert hub.repos["me/again"]["files"].keys() == files.keys() >= {"network.json", "network.safetensors", "eval.json"}
    card = ModelCard(files["README.md"].decode())
    assert "inputs are privileged" in card.text and "shaping" in card.text
    assert not re.search("LoRA|SmolLM|peft|prompt", card.content)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}")
    assert [evaluate(WORLD, load_policy("me/ppo", WORLD), "extreme", 3)] == json.loads(files["eval.json"])["trained"]
    assert identify("me/ppo", WORLD)["commit"]


def test_wandb_gets_every_row(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    try:
        assert cli(*small(tmp_path, "trainer={report_to: wandb, max_steps: 2}"))[0] == 0
    finally:
        wandb.teardown()
    history = [values(record.history.item) for record in wandb_records(tmp_path) if record.HasField("history")]
    for logged, row in zip(history, RunFolder(tmp_path).metrics(), strict=True):
        assert {key: logged[key] for key in row} == pytest.approx(row)
    assert history[-1]["episode.path"].endswith(".gif")


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("trainer.ent_cof=0.1", "'ent_coef'"),
        ("trainer.gamma=1", "trainer.gamma"),
        ("trainer.batch_size=1000", "use 1024"),
        ("trainer.total_timesteps=5", "trainer.max_steps"),
        ("trainer.policy_kwargs.activation_fn=rleu", "'relu'"),
        ("trainer.policy_kwargs.net_arch=[0]", "net_arch"),
        ("trainer.device=cuda", "no GPU"),
        ("trainer.push_to_hub=true", "hub_model_id"),
        ("ppo.encoding=publish", "'published'"),
        ("ppo.shaping=true", "no shaping"),
        ("prompt.memory=trail", "no effect"),
        ("curriculum.rounds=2", "no effect"),
        ("trainer.n_steps=1024000000", "does not fit in memory"),
        ("algorithm=grpo", "'ppo' has no effect"),
    ],
)
def test_a_mistake_is_named_before_any_work(cli, tmp_path, setting, named):
    status, _, error = cli("train", "ppo", "--out", tmp_path / "run", "--set", setting)
    assert (status, named in error, (tmp_path / "run").exists()) == (2, True, False), error


def test_several_ranks_are_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    status, _, error = cli("train", "ppo", "--out", tmp_path / "run")
    assert (status, "one process, not 2" in error) == (2, True)
