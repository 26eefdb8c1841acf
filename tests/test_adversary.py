"""Adversarial fire: what a placement changes, what the adversary learns, and training against it."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from served import served_here
from tiny import same_weights, untimed

from pyre_rl.viewer.runs.reader import RunReader
from pyre_sim import load_world
from pyre_sim.errors import UsageError
from pyre_sim.limits import MAX_PLACEMENTS
from pyre_sim.placing import placed, split_placed
from pyre_sim.pyre.state import FLOOR, KINDLED
from rollout import load_policy
from rollout.collect import Result
from rollout.evaluation.statistics import paired_difference
from rollout.seeds import Stream
from train.adversary import Adversary, Played
from train.config.loading import load_config
from train.config.task import make_task
from train.online_logistic import OnlineLogistic
from train.pool import Pool, Progress

WORLD = load_world()
PLACEMENTS = WORLD.placements()
SCRIPT = runpy.run_path(Path(__file__).parents[1] / "scripts" / "adversary_effect.py")
ADVERSARIAL = "curriculum.kind=adversarial"
OF_THE_FIRE = {"fire", "flames", "recalled_fire", "setup_draws"}


def oracle_survives(seeds, names):
    return SCRIPT["successes"](PLACEMENTS, load_policy("oracle", WORLD), seeds, names)


def scenario(folder, *rows, **keys):
    (folder / "hall.yaml").write_text(json.dumps({"map": rows, **keys}))
    return folder / "hall.yaml"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**53 - 1), st.sampled_from(WORLD.difficulties), st.integers(1, MAX_PLACEMENTS))
def test_a_placement_moves_the_fires_by_the_worlds_own_rule_and_nothing_else(seed, difficulty, number):
    [own] = WORLD.reset([seed], difficulty).states
    left_alone, moved = PLACEMENTS.reset([seed, seed], [difficulty, placed(difficulty, number)]).states
    assert left_alone == own
    assert {name for name in own.dtype.names if not np.array_equal(own[name], moved[name])} <= OF_THE_FIRE
    fires = np.flatnonzero(moved["fire"])
    assert fires.tolist() == sorted(moved["flames"][: own["sources"]])
    assert (set(moved["fire"][fires]), set(moved["cell"][fires])) == ({KINDLED}, {FLOOR})
    (ys, xs), (y, x) = divmod(fires, own["stride"]), divmod(own["at"], own["stride"])
    assert min(abs(ys - y) + abs(xs - x)) >= 4
    assert set(np.flatnonzero(moved["recalled_fire"])) == set(fires) & set(moved["in_sight"][: moved["sight_count"]])


def test_the_candidates_differ_and_are_the_episodes_that_their_names_start():
    features, survivable = PLACEMENTS.candidates(range(8), ["extreme"] * 8, 16)
    seeds, names = np.repeat(range(8), 16), [placed("extreme", number) for number in range(1, 17)] * 8
    assert len({fire.tobytes() for fire in PLACEMENTS.reset(seeds, names).states["fire"]}) == 128
    assert np.array_equal(features.reshape(128, -1), PLACEMENTS.features(seeds, names))
    assert np.abs(features).max() <= 1
    assert survivable.ravel().tolist() == oracle_survives(seeds, names).tolist()
    assert 0 < survivable.mean() < 1


@pytest.mark.parametrize("name", ["hard/", "hard/0", "hard/-1", "hard/1025", "hard/x", "hard/1/2", "hard/9999999999"])
def test_a_placement_must_be_a_number_in_range(name):
    with pytest.raises(UsageError, match="from 1 to 1024"):
        PLACEMENTS.reset([0], name)


@pytest.mark.parametrize(("share", "least", "most"), [(0.25, 30, 70), (1.0, 195, 200)])
def test_it_takes_its_share_and_the_oracle_survives_all_that_it_places(share, least, most):
    adversary = Adversary(PLACEMENTS, share, 16)
    explorer, seeds = load_policy("explorer", WORLD), list(range(200))
    for _ in range(2):
        names = adversary.place(seeds, ["extreme"] * 200)
        own = np.array(names) != "extreme"
        assert least <= own.sum() <= most
        assert oracle_survives(seeds, names)[own].all()
        adversary.learn(list(map(Played, seeds, names, SCRIPT["successes"](PLACEMENTS, explorer, seeds, names))))


def test_a_hopeless_start_stays_ordinary_and_teaches_nothing(tmp_path):
    world = load_world(scenario=scenario(tmp_path, "############", "E.........@#", "############", max_steps=3))
    adversary = Adversary(world.placements(), 1.0, 4)
    assert adversary.place([1, 2], ["hall"] * 2) == ["hall"] * 2
    untaught = adversary.state()["model"]
    adversary.learn([Played(1, "hall", False), Played(2, "hall", False)])
    assert adversary.figures() == {"adversary/episodes": 0, "adversary/hopeless": 2}
    assert adversary.state()["model"] == untaught


def test_the_regression_finds_known_weights_and_follows_them_when_they_change():
    generator, model = np.random.default_rng(0), OnlineLogistic(3)
    for weights in np.array([[2.0, -1.0, 0.0], [1.0, 0.0, -1.0]]):
        estimates = []
        for features in generator.uniform(-1, 1, (6000, 3)):
            model.learn(features, generator.random() < 1 / (1 + np.exp(-features @ weights - 0.5)))
            estimates.append(model.logits(np.eye(3)))
        # It never settles, so that it can follow: one estimate is off by about 0.1.
        assert np.mean(estimates[2000:], axis=0) == pytest.approx(weights + 0.5, abs=0.2)


def test_it_learns_to_defeat_the_explorer_on_held_out_starts():
    played = SCRIPT["outcomes"](WORLD, load_policy("explorer", WORLD), "hard", 300, 300, 16, Stream.VALIDATION)
    ordinary, unlearnt, learnt = played
    assert paired_difference(learnt, ordinary)["ci95"][1] < -0.05
    assert paired_difference(learnt, unlearnt)["ci95"][1] < -0.05


def test_a_pool_plays_the_placements_and_brings_them_back():
    tasks = (make_task(load_config("ppo", [ADVERSARIAL, "curriculum.mix={hard: 1}"])) for _ in range(2))
    pool, restored = (Pool(task.world, task.curriculum, 16, 0, 0, 1) for task in tasks)
    assert any(split_placed(name)[1] for name in pool.difficulties)
    assert np.array_equal(pool.episodes.states, PLACEMENTS.reset(pool.episodes.seeds, pool.difficulties).states)
    rows = np.arange(16)
    for _ in range(60):
        pool.advance(pool.episodes.scripted("explorer", rows))
    restored.restore(json.loads(json.dumps(pool.state())))
    for each in [pool, restored] * 60:
        each.advance(each.episodes.scripted("explorer", rows))
    assert restored.state() == pool.state()
    assert pool.figures()["episodes"] > pool.figures()["adversary/episodes"] > 10


def test_a_result_keeps_its_three_released_fields_and_needs_no_seed_without_an_adversary():
    progress = Progress(make_task(load_config("ppo")).curriculum, 0, 0, 1)
    progress.record([Result("hard", True, 0.25), Result("hard", False, 0.75)])
    assert Result._fields == ("difficulty", "success", "grade")
    assert progress.figures().items() >= {"episodes": 2, "success/hard": 0.5, "score/hard": 0.5}.items()


def test_ppo_logs_it_and_resumes_exactly(cli, tmp_path):
    options = ADVERSARIAL, "curriculum.mix={extreme: 1}", "ppo={envs: 8, final_learning_rate_share: 1}"
    options += "evaluation={episodes: 0, validate_every: 0}", "trainer={n_steps: 48, batch_size: 384, n_epochs: 1}"
    for out, steps in (("unbroken", 4), ("resumed", 2), ("resumed", 4)):
        command = "train", "ppo", "--out", tmp_path / out, "--resume", "--set", *options, f"trainer.max_steps={steps}"
        assert cli(*command)[0] == 0
    rows = untimed(tmp_path / "unbroken")
    assert untimed(tmp_path / "resumed") == rows
    assert rows[-1]["adversary/episodes"] > rows[1]["adversary/episodes"] > 0
    assert {"adversary/success", "adversary/predicted_success", "adversary/success_elsewhere"} <= rows[-1].keys()
    assert {key for key in rows[-1] if key.startswith(("success/", "played/"))} == {"success/extreme", "played/extreme"}


@pytest.mark.parametrize("grouping", ["decision", "episode"])
def test_grpo_logs_it_and_resumes_exactly(cli, tiny_config, tmp_path, monkeypatch, grouping):
    heard, learn = [], Adversary.learn
    monkeypatch.setattr(Adversary, "learn", lambda self, ended: (heard.extend(ended), learn(self, ended)))
    hall = scenario(tmp_path, "#########", "E@......#", "#########", max_steps=2)
    options = ADVERSARIAL, "curriculum={mix: null, adversary_share: 1}", "evaluation.difficulties=null"
    options += f"scenario={hall}", f"grouping={grouping}", "trainer.lr_scheduler_type=constant"
    for out, steps in (("unbroken", 3), ("resumed", 2), ("resumed", 3)):
        command = "train", tiny_config, "--out", tmp_path / out, "--resume", "--set", *options
        assert cli(*command, f"trainer.max_steps={steps}")[0] == 0
    rows = untimed(tmp_path / "unbroken")
    assert untimed(tmp_path / "resumed") == rows
    assert same_weights(tmp_path / "resumed" / "adapter", tmp_path / "unbroken" / "adapter")
    assert rows[-1]["adversary/episodes"] == rows[-1]["episodes"] > 0
    samples = (tmp_path / "unbroken" / "samples.jsonl").read_text().splitlines()
    assert all(re.fullmatch(r"hall/\d+", json.loads(line)["difficulty"]) for line in samples)
    viewer = RunReader(tmp_path, tmp_path / "unbroken")
    viewer.catch_up()
    shown = viewer.group(1, 0)
    assert {played.name for played in heard if played.seed == shown["seed"]} == {shown["difficulty"]}


@pytest.mark.parametrize("name", ["flood", "voices", "pyre+flood"])
def test_another_world_is_refused_by_name(name):
    with pytest.raises(UsageError, match=re.escape(f"{name!r} cannot have its first fires placed") + ".*adversarial"):
        make_task(load_config({"world": name}, [ADVERSARIAL]))


def test_drawn_fires_and_a_server_are_refused(tmp_path):
    hall = scenario(tmp_path, "#######", "E@...*#", "#######")
    with pytest.raises(UsageError, match="cannot have its first fires placed"):
        make_task(load_config({"scenario": hall}, [ADVERSARIAL]))
    with served_here() as url, pytest.raises(UsageError, match="cannot have its first fires placed"):
        make_task(load_config({}, [ADVERSARIAL]), url)


@pytest.mark.parametrize(("key", "value"), [("adversary_share", 1), ("placements", 4)])
def test_its_settings_are_refused_and_not_stored_under_another_kind(key, value):
    with pytest.raises(UsageError, match=f"'{key}' has no effect with 'kind: mix'"):
        load_config("ppo", [f"curriculum.{key}={value}"])
    assert key not in load_config("ppo").in_use()["curriculum"]
    assert load_config("ppo", [ADVERSARIAL, f"curriculum.{key}={value}"]).in_use()["curriculum"][key] == value
