"""Each command in the worlds other than Pyre, which has files of its own, and in a mix."""

import json
import shutil
import warnings

import gymnasium
import numpy as np
import pytest
from datasets import load_dataset
from gymnasium.utils.env_checker import check_env
from huggingface_hub import ModelCard
from PIL import Image
from tiny import metrics, same_weights, save_tiny_model, untimed

from pyre_rl.cli import main
from pyre_sim import UsageError, load_world
from pyre_sim.world import as_actions
from reward import Scorer
from rollout import evaluate, load_policy
from rollout.evaluation.statistics import student
from rollout.output.display import rate_and_score
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import PromptWriter, read_free
from rollout.seeds import Stream, episode_seeds
from train.config.loading import load_config
from train.config.task import make_task
from train.pool import Pool
from train.runs.folder import RunFolder, trained_world

WORLDS = ("wildfire", "rescue", "flood", "epidemic")
BUILDINGS = ("voices", "crowd", "tower", "rising-water", "earthquake", "spill", "open-fire")
MIX = "+".join(WORLDS)
ROW = np.array([0])
each_world = pytest.mark.parametrize("name", WORLDS)
each_config = pytest.mark.parametrize("name", [*WORLDS, "mix"])


def easy(name):
    return "flood-easy" if name == "mix" else "easy"


def lines(result):
    status, output, log = result
    assert status == 0, log
    return [json.loads(line) for line in output.splitlines()]


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """Runs a shipped config, cut down to a tiny model and a few small updates."""
    folder = tmp_path_factory.mktemp("worlds")
    model = save_tiny_model(folder / "model", list(map(load_world, WORLDS)))

    def train(name, *more, out=None, flags=()):
        if out is None and (folder / name).exists():
            return folder / name
        settings = [
            f"model={model}",
            "trainer={max_steps: 3, num_generations: 4, per_device_train_batch_size: 32, bf16: false}",
            "trainer={learning_rate: 1e-2, warmup_steps: 0, lr_scheduler_type: constant}",
            "fork={futures: 2, horizon: 4}",
            f"evaluation={{episodes: {0 if out else 2}, difficulties: [{easy(name)}]}}",
        ]
        main(["train", name, "--out", str(out or folder / name), *flags, "--set", *settings, *more])
        return out or folder / name

    return train


@each_config
def test_a_run_trains_and_eval_repeats_its_figures(cli, train, name):
    run, world = train(name), load_world(MIX if name == "mix" else name)
    assert any(row["grad_norm"] > 0 for row in metrics(run))
    assert all(f"rewards/{rubric}/mean" in metrics(run)[-1] for rubric in Scorer(world).names)
    [trained] = json.loads((run / "eval.json").read_text())["trained"]
    # No --world: it is the run's.
    options = ("--difficulty", easy(name), "--episodes", 2, "--precision", "float32", "--json")
    [again] = lines(cli("eval", "--policy", run, *options))
    assert again.items() >= trained.items()
    assert ("mean_score" in again) == (name in ("flood", "epidemic", "mix"))


@each_config
def test_push_names_the_world_and_gives_its_results(cli, hub, train, name, tmp_path):
    run = shutil.copytree(train(name), tmp_path / "run")
    assert cli("push", run, "--repo-id", "me/adapter")[0] == 0
    files = hub.repos["me/adapter"]["files"]
    card, [trained] = ModelCard(files["README.md"].decode()), json.loads(files["eval.json"])["trained"]
    assert f"load_world({RunFolder(run).config().world!r})" in card.text
    assert f"| trained | {rate_and_score(trained)} |" in card.text


@each_config
def test_play_replays_what_a_policy_did(cli, train, name, tmp_path):
    level = ("--difficulty", easy(name), "--seed", 5, "--json")
    steps = lines(cli("play", "--policy", train(name), *level))
    assert steps[-1]["done"]
    (tmp_path / "actions").write_text("\r\n".join(step["action"] for step in steps[:6]), encoding="utf-8-sig")
    replay = ("--world", MIX if name == "mix" else name, "--actions", tmp_path / "actions")
    assert lines(cli("play", *replay, *level, "--gif", tmp_path / "film.gif")) == steps[:6]
    assert Image.open(tmp_path / "film.gif").n_frames == len(steps[:6]) + 1


@pytest.mark.parametrize("name", [*WORLDS, *BUILDINGS, MIX])
def test_a_dataset_replays_from_its_seeds_and_actions(cli, name, tmp_path):
    world = load_world(name)
    lines(cli("rollout", "--world", name, "--policy", "explorer", "--episodes", 1, "--out", tmp_path, "--json"))
    rows = load_dataset(str(tmp_path), split="train").to_list()
    assert {row["difficulty"] for row in rows} == set(world.reported_difficulties)
    for row in rows:
        if row["step"] == 0:
            episodes = world.reset([row["seed"]], row["difficulty"])
        assert episodes.views(ROW, "brief", "map", True)[0].text in row["prompt"]
        facts = episodes.step(ROW, as_actions([world.parse_action(row["action"])]))
        assert row["reward"] == pytest.approx(Scorer(world)(facts)[0, :-1].sum())
    if world.graded:
        assert f", score {episodes.grades(ROW)[0]:.3f}" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize("name", [*WORLDS, *BUILDINGS, "flood+epidemic"])
def test_preferences_come_from_forks(cli, name, tmp_path):
    level = ("--world", name, "--difficulty", load_world(name).difficulties[0], "--episodes", 1)
    forks = ("--format", "preference", "--horizon", 6, "--answers", "free")
    lines(cli("rollout", "--policy", "explorer", *level, *forks, "--out", tmp_path, "--json"))
    rows = load_dataset(str(tmp_path), split="train").to_list()
    assert rows and all(row["margin"] > 0 and row["chosen"] != row["rejected"] for row in rows)


@each_config
def test_compare_pairs_the_same_episodes(cli, train, name, tmp_path):
    options = ("--difficulty", easy(name), "--episodes", 3, "--out", tmp_path / "report.html", "--json")
    [report] = lines(cli("compare", train(name), "explorer", *options))
    world = load_world(MIX if name == "mix" else name)
    expected = evaluate(world, load_policy("explorer", world), easy(name), 3)
    result = report["policies"][1]["results"][easy(name)]
    assert all(result.get(key) == expected.get(key) for key in ("success_rate", "mean_steps", "mean_score"))
    assert rate_and_score(result).partition(" ")[0] in (tmp_path / "report.html").read_text()
    if world.graded:
        [pair] = report["pairs"]
        first = report["policies"][0]["results"][easy(name)]["mean_score"]
        assert pair["score"]["difference"] == pytest.approx(first - result["mean_score"])


@pytest.mark.parametrize("name", [*WORLDS, *BUILDINGS])
@pytest.mark.parametrize("options", [{"render_mode": "rgb_array"}, {"observation": "text"}], ids=["grid", "text"])
def test_check_env_passes_without_a_warning(name, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(f"{name.title().replace('-', '')}-v0", **options).unwrapped)


@each_world
def test_ppo_learns_from_the_features(cli, name, tmp_path):
    settings = [
        "ppo.envs=64",
        "curriculum.mix={easy: 1}",
        "trainer={max_steps: 4, batch_size: 256, learning_rate: 3e-3, policy_kwargs: {net_arch: [32]}}",
        "evaluation={episodes: 50, validate_every: 4, validation_episodes: 5, difficulties: [easy]}",
    ]
    assert cli("train", "any-world-ppo", "--world", name, "--out", tmp_path, "--set", *settings)[0] == 0
    results = json.loads((tmp_path / "eval.json").read_text())
    assert results["trained"][0]["mean_return"] > results["untrained"][0]["mean_return"]
    best = json.loads((tmp_path / "best_policy" / "validation.json").read_text())
    assert best["score"][0] == best["results"][0]["mean_score" if load_world(name).graded else "success_rate"]
    [again] = lines(cli("eval", "--policy", tmp_path, "--difficulty", "easy", "--episodes", 50, "--json"))
    assert again["mean_return"] == results["trained"][0]["mean_return"]


@pytest.fixture(scope="module")
def building_model(tmp_path_factory):
    """The crowd has every word of Pyre's answers, and one more."""
    return save_tiny_model(tmp_path_factory.mktemp("building-model"), [load_world("crowd")])


@pytest.mark.parametrize("name", BUILDINGS)
def test_a_buildings_config_trains_an_adapter_that_plays_there(cli, train, building_model, name, tmp_path):
    run = train(name, f"model={building_model}", "trainer.max_steps=2", out=tmp_path)
    assert any(row["grad_norm"] > 0 for row in metrics(run))
    assert all(f"rewards/{rubric}/mean" in metrics(run)[-1] for rubric in Scorer(load_world(name)).names)
    [result] = lines(cli("eval", "--policy", run, "--difficulty", "hard", "--episodes", 1, "--json"))
    assert (trained_world(run), result["episodes"]) == (name, 1)


@pytest.mark.parametrize("name", ["crowd", "tower", "rising-water"])
def test_ppo_trains_on_an_encoding_with_more_than_pyres(cli, name, tmp_path):
    settings = [
        "ppo.envs=8",
        "trainer={max_steps: 1, batch_size: 64, policy_kwargs: {net_arch: [16]}}",
        "evaluation={episodes: 4, validate_every: 0, difficulties: [hard]}",
    ]
    assert cli("train", "any-world-ppo", "--world", name, "--out", tmp_path, "--set", *settings)[0] == 0
    [trained] = json.loads((tmp_path / "eval.json").read_text())["trained"]
    [again] = lines(cli("eval", "--policy", tmp_path, "--difficulty", "hard", "--episodes", 4, "--json"))
    assert (trained_world(tmp_path), again["mean_return"]) == (name, trained["mean_return"])


def test_a_resumed_mix_ends_as_an_unbroken_one(train, tmp_path):
    unbroken = train("mix", out=tmp_path / "unbroken")
    train("mix", "trainer.max_steps=2", out=tmp_path / "run")
    train("mix", out=tmp_path / "run", flags=["--resume"])
    assert untimed(tmp_path / "run") == untimed(unbroken)
    assert same_weights(tmp_path / "run" / "adapter", unbroken / "adapter")


@each_world
def test_the_adapter_of_a_mix_plays_each_world_alone_as_it_does_in_the_mix(train, name):
    results = [
        evaluate(world, load_policy(str(train("mix")), world, precision="float32"), level, 2)
        for world, level in [(load_world(name), "easy"), (load_world(MIX), f"{name}-easy")]
    ]
    alone, mixed = ([result.get(key) for key in ("mean_steps", "mean_return", "mean_score")] for result in results)
    assert alone == pytest.approx(mixed)


def test_a_free_answer_in_a_mix_is_read_by_the_world_that_asked():
    world = load_world(MIX)
    writer = PromptWriter(world, PromptSettings(answers="free"))
    episodes = world.reset(range(4), [f"{name}-easy" for name in WORLDS])
    prompts = list(map(writer.prompt, writer.views(episodes, np.arange(4))))
    for prompt, asker in zip(prompts, world.members, strict=True):
        assert prompt.system == asker.goal
        for member in world.members:
            answer = read_free(prompt, member.call_example)
            assert answer.readable == (member is asker)
            assert world.member(answer.action) is asker


def test_one_worlds_refusal_leaves_a_mix_as_it_was():
    world = load_world("flood+epidemic")
    episodes = world.reset([0, 0], ["flood-easy", "epidemic-easy"])
    before = [episodes.observation(row) for row in range(2)]
    for action in (world.members[1].in_mix(10**9), world.parse_action("flood: wait()")):
        with pytest.raises(UsageError):
            episodes.step(np.arange(2), as_actions([world.idle_action, action]))
    assert [episodes.observation(row) for row in range(2)] == before


def test_the_mean_score_is_the_graders_with_students_interval():
    world = load_world("flood")
    episodes = world.reset(episode_seeds(Stream.EVALUATION, 0, range(10)), "medium")
    while len(rows := episodes.running()):
        episodes.step(rows, episodes.scripted("random", rows))
    grades, result = episodes.grades(np.arange(10)), evaluate(world, load_policy("random", world), "medium", 10)
    half = 2.262 * grades.std(ddof=1) / 10**0.5
    assert result["mean_score"] == pytest.approx(grades.mean())
    assert result["score_ci95"] == pytest.approx([grades.mean() - half, grades.mean() + half], abs=1e-4)


@pytest.mark.parametrize(("freedom", "tabled"), [(1, 12.706), (2, 4.303), (4, 2.776), (9, 2.262), (99, 1.984)])
def test_an_interval_of_few_episodes_is_as_wide_as_the_tables_say(freedom, tabled):
    assert student(freedom) == pytest.approx(tabled, rel=0.005)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["eval", "--policy", "random", "--world", "flod"], "Did you mean 'flood'"),
        (["eval", "--policy", "random", "--world", "flood+flood"], "twice"),
        (["eval", "--policy", "random", "--world", "flood+"], "unknown world"),
        (["eval", "--policy", "random", "--world", "flood", "--difficulty", "extreme"], "unknown difficulty"),
        (["eval", "--policy", "random", "--world", "flood", "--scenario", __file__], "no scenario files"),
        (["eval", "--policy", "hinted", "--world", "flood"], "explorer"),
        (["train", "ppo", "--world", "flood"], "any-world-ppo"),
        (["train", "any-world-ppo", "--world", "flood+epidemic"], "no numeric encoding"),
    ],
)
def test_what_a_world_cannot_do_is_refused_with_its_cause(cli, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, log = cli(*arguments)
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert cause in log


def test_runs_from_two_worlds_need_a_choice(cli, train, tmp_path):
    status, _, log = cli("compare", train("flood"), train("epidemic"), "--out", tmp_path / "report.html")
    assert status == 2
    assert "epidemic and flood: choose one with --world" in log


def test_a_run_from_another_world_is_not_probed(cli, train):
    status, _, log = cli("probe", "--policy", train("flood"))
    assert status == 2
    assert "was trained in flood" in log


def test_a_run_names_its_world_whatever_else_its_config_holds(train, tmp_path):
    run = shutil.copytree(train("flood"), tmp_path / "run")
    (run / "config.yaml").write_text("world: Flood\nkey_of_a_later_release: 1\n")
    assert trained_world(run) == trained_world(run / "adapter") == "flood"
    assert load_config("flood", ["world=Flood + EPIDEMIC"]).world == "flood+epidemic"


@pytest.mark.parametrize(("name", "cut_short"), [("Flood-v0", False), ("Rescue-v0", True)])
def test_the_step_limit_ends_a_graded_task_and_truncates_another(name, cut_short):
    env, flags = gymnasium.make(name, difficulty="easy"), [False]
    env.reset(seed=1)
    while not any(flags):
        flags = env.step("wait()")[2:4]
    assert flags == (not cut_short, cut_short)


def test_the_pool_logs_and_restores_the_grades_of_a_mix():
    task = make_task(load_config("any-world", ["world=flood+rescue", "curriculum.mix={flood-easy: 1, rescue-easy: 1}"]))
    pool, restored = (Pool(task.world, task.curriculum, 8, 0, 0, 1) for _ in range(2))
    floods = [seed for seed, level in zip(pool.episodes.seeds, pool.difficulties, strict=True) if "flood" in level]
    alone = load_world("flood").reset(floods, "easy")
    for _ in range(10):
        pool.advance(pool.episodes.scripted("explorer", np.arange(8)))
        alone.step(alone.running(), alone.scripted("explorer", alone.running()))
    scores = {key: value for key, value in pool.figures().items() if key.startswith("score/")}
    assert scores == {"score/flood-easy": pytest.approx(alone.grades(np.arange(len(floods))).mean())}
    restored.restore(json.loads(json.dumps(pool.state())))
    assert restored.figures() == pool.figures()
