"""A dataset's groups are scored as its run's were, and it stores what it used."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from own_files import FILE, TALKER, Ladder, letters
from test_endpoint import CORRIDOR
from test_viewer_routes import addresses, viewer
from tiny import build_learner

import pyre_rl
from reward import pyre as pyre_rubrics

SCENARIO = CORRIDOR[1]
SETTINGS = {
    "model": TALKER,
    "scenario": SCENARIO,
    "curriculum.mix": None,
    "evaluation.difficulties": None,
    "prompt": {"answers": "free", "max_tokens": 3},
    "reward": {
        "weights": {"progress_regression_penalty": -20, "moves": 0.25},
        "custom": {"smoke": f"{FILE}:smoke"},
        "text": {"moves": f"{FILE}:only_moves"},
        "format_penalty": 4,
    },
    "fork": {"discount": 0.5, "futures": 2, "horizon": 4},
    "trainer": {"max_steps": 1, "scale_rewards": True},
}


@pytest.fixture(scope="module")
def run(tiny_config, tmp_path_factory):
    return pyre_rl.train(tiny_config, tmp_path_factory.mktemp("run"), set=SETTINGS)


def rollout(cli, policy, out, *more, kind="groups"):
    return cli("rollout", "--policy", policy, *CORRIDOR, "--episodes", 2, "--format", kind, "--out", out, *more)


def rows(folder):
    return pq.read_table(folder / "data").to_pylist()


def job(folder):
    return json.loads((folder / "job.json").read_text())


@pytest.mark.parametrize("inside", ["", "adapter", "checkpoints/step-1"])
def test_a_runs_dataset_has_the_rewards_and_advantages_that_training_gives(cli, run, tmp_path, inside):
    assert rollout(cli, run.path / inside, tmp_path / "data", "--precision", "float32")[0] == 0
    trainer = build_learner(run.path / "config.yaml", tmp_path).scorer
    policy, first = (
        pyre_rl.load_policy(run, precision="float32"),
        [row for row in rows(tmp_path / "data") if row["step"] == 0],
    )
    episodes = policy.writer.world.reset([row["seed"] for row in first], first[0]["difficulty"])
    answers = policy.answers(episodes, episodes.running(), 8)
    rewards, _ = trainer.action_rewards(episodes, episodes.running(), answers, policy)
    rewards = trainer.with_text_rewards(rewards, answers)
    np.testing.assert_allclose([row["rewards"] for row in first], list(map(trainer.totals, rewards)))
    np.testing.assert_allclose([row["advantages"] for row in first], trainer.advantages(rewards, [None] * len(first)))
    stored = job(tmp_path / "data")
    assert (stored["format_version"], stored["fork"]["discount"]) == (2, 0.5)
    assert stored["reward"]["weights"].items() >= {"progress_regression_penalty": -20, "format_penalty": 4}.items()
    assert (list(stored["reward"]["functions"]), stored["reward"]["scaling"]["scale_rewards"]) == (
        ["smoke", "moves"],
        "group",
    )
    assert str(FILE.parent) not in json.dumps(stored)
    assert {value for row in rows(tmp_path / "data") for value in row["moves"]} == {1, None}


def test_preferences_follow_the_weights(cli, tmp_path):
    for name, weight in (("usual", 1), ("perverse", -20)):
        weights = f"reward.weights.progress_regression_penalty={weight}"
        assert rollout(cli, "explorer", tmp_path / name, "--set", weights, kind="preference")[0] == 0
    usual, perverse = (rows(tmp_path / name)[1] for name in ("usual", "perverse"))
    assert (usual["chosen"], perverse["chosen"]) == (" east", " west")


def test_another_reward_can_be_given_and_flags_have_the_last_word(cli, run, tmp_path):
    assert rollout(cli, "explorer", tmp_path / "as-run", "--reward", run, "--horizon", 2, "--workers", 1)[0] == 0
    assert job(tmp_path / "as-run")["fork"] == {"continuation": "explorer", "horizon": 2, "discount": 0.5, "futures": 2}
    assert rollout(cli, run, tmp_path / "other", "--reward", "quickstart")[0] == 0
    weights = job(tmp_path / "other")["reward"]["weights"]
    assert (weights["exploration_bonus"], weights["progress_regression_penalty"], "smoke" in weights) == (15, 1, False)
    pyre_rl.write_dataset(None, run, tmp_path / "more", format="groups", episodes=1, rewards=[letters])
    first = rows(tmp_path / "more")[0]
    assert (first["letters"], "smoke" in first) == (list(map(len, first["completions"])), True)


def test_a_folder_never_mixes_two_rewards(cli, tmp_path):
    mine = tmp_path / "mine.py"
    for factor, expected in ((1, 0), (1, 0), (22, 2)):
        mine.write_text(f"def smoke(facts):\n    return {factor} * facts['smoke']\n")
        status, _, error = rollout(cli, "explorer", tmp_path / "data", "--set", f"reward.custom.smoke={mine}:smoke")
        assert status == expected
    assert "reward.functions.smoke" in error


@pytest.mark.parametrize(
    ("kind", "setting", "cause"),
    [
        ("steps", "reward.weights.outcome=1", "for groups and preference"),
        ("groups", "prompt.style=narrative", "cannot set prompt.style"),
        ("groups", "reward.weights.outcom=1", "Did you mean 'outcome'"),
    ],
)
def test_a_reward_that_would_not_count_is_refused(cli, tmp_path, kind, setting, cause):
    status, _, error = rollout(cli, "nobody/nothing", tmp_path / "data", "--set", setting, kind=kind)
    assert (status, cause in error, (tmp_path / "data").exists()) == (2, True, False), error


def replay(folder):
    with viewer("--replay", folder) as client:
        [address] = addresses(client).values()
        return client.get(f"{address}/0").json()


def test_the_viewers_rubrics_add_up_to_the_stored_reward(cli, run, tmp_path):
    assert rollout(cli, run, tmp_path)[0] == 0
    shown = replay(tmp_path)
    assert shown["notes"] == []
    for move in shown["moves"]:
        group = move["decision"]["group"]
        for fork in group["forks"]:
            total = sum(group["weights"][name] * value for name, value in fork["rubrics"].items())
            assert total == pytest.approx(fork["reward"])


@pytest.mark.parametrize("continuation", ["explorer", "policy"])
def test_the_viewer_says_when_a_rubric_has_changed(cli, tmp_path, monkeypatch, continuation):
    assert rollout(cli, "explorer", tmp_path, "--continuation", continuation)[0] == 0
    first, *others = pyre_rubrics.RUBRICS

    def doubled(facts):
        return 2 * first(facts)

    doubled.__name__ = first.__name__
    monkeypatch.setattr(pyre_rubrics, "RUBRICS", (doubled, *others))
    assert "other rewards, first at step 1" in replay(tmp_path)["notes"][0]


def test_the_viewer_plays_the_forks_again_to_tell(cli, tmp_path):
    assert rollout(cli, "explorer", tmp_path)[0] == 0
    part = tmp_path / "data" / "part-00000.parquet"
    table = pq.read_table(part)
    halved = pa.array([[value / 2 for value in row] for row in table["outcome"].to_pylist()])
    pq.write_table(table.set_column(table.column_names.index("outcome"), "outcome", halved), part)
    assert "other rewards" in replay(tmp_path)["notes"][0]


def test_a_reward_named_as_a_column_gets_another(cli, tmp_path):
    assert rollout(cli, "explorer", tmp_path, "--set", f"reward.text.step={FILE}:letters")[0] == 0
    first = rows(tmp_path)[0]
    assert (first["step"], first["rewards/step"]) == (0, list(map(len, first["completions"])))
    assert replay(tmp_path)["moves"][0]["decision"]["group"]["forks"][0]["rubrics"]["step"] == first["rewards/step"][0]


def test_a_runs_reward_follows_its_world_however_that_is_named(tiny_model, tmp_path):
    config = {"model": tiny_model, "reward": {"weights": {"outcome": 9}}, "evaluation": {"episodes": 0}}
    quick = {"trainer.max_steps": 1, "evaluation.validate_every": 0}
    run = pyre_rl.train(config, tmp_path / "run", world=f"{FILE}:Ladder", set=quick)
    data = pyre_rl.write_dataset(Ladder, run, tmp_path / "data", format="groups", episodes=1)
    assert job(data)["reward"]["weights"]["outcome"] == 9


def test_a_folder_tells_the_values_that_were_bound_and_a_redefined_world(tmp_path):
    def scaled(factor):
        return {"scaled": lambda completions: [factor] * len(completions)}

    def write(world, factor):
        pyre_rl.write_dataset(world, "random", tmp_path, format="groups", episodes=1, rewards=scaled(factor))

    write(Ladder, 1)
    write(Ladder(), 1)
    for world, factor in ((Ladder, 2), (type("Ladder", (Ladder,), {"view": lambda self: "Dark"}), 1)):
        with pytest.raises(pyre_rl.UsageError, match="another job's data"):
            write(world, factor)


def test_a_reward_for_choices_is_tried_on_choices(tmp_path):
    def known(completions):
        return [pyre_rl.load_world().labels.index(text.strip()) for text in completions]

    pyre_rl.write_dataset(Ladder, "random", tmp_path, format="groups", episodes=1, rewards=[known])
    assert sorted(rows(tmp_path)[0]["known"]) == [0, 1]
