import csv
import json
import shutil
from codecs import BOM_UTF8
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from browser import checked_page, chromium  # noqa: F401
from ruamel.yaml import YAML

import pyre_rl
from pyre_rl.commands.compare import report_on
from pyre_rl.report.charts import Panel, lines_of, panels_of
from pyre_rl.report.figures import FIGURES, write_figure
from pyre_rl.report.grouping import Member, group_by_seed
from pyre_rl.report.recipes import BOOKKEEPING, Recipe, read_recipe
from pyre_rl.report.tables import write_table
from pyre_rl.report.terminal import print_report
from pyre_sim import load_world
from rollout.evaluation.across_seeds import difference_over_seeds
from train.config.loading import load_config
from train.config.task import make_task
from train.runs.driver import make_learner
from train.runs.folder import RunFolder
from train.trl_bridge.defaults import option_defaults
from train.trl_bridge.option_table import TRAINER

OLD_RUNS = Path(__file__).parent / "release" / "data" / "runs"
FAST, SLOW = "trainer.learning_rate=0.01", "trainer.learning_rate=0.001"
AWKWARD = r"=1+$\x{$ & 50% <b>_#"
FEW = ["--difficulty", "easy", "--episodes", "6"]
NO_VARIANTS = '{"format_version": 1}'


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "sweep.json").write_text(NO_VARIANTS)
    for name, rate, seed in (("a2", 0.01, 2), ("a10", 0.01, 10), ("b2", 0.001, 2), ("b10", 0.001, 10)):
        trainer = {"max_steps": 2, "n_steps": 24, "batch_size": 48, "n_epochs": 1, "learning_rate": rate}
        config = {
            "algorithm": "ppo",
            "world": "flood",
            "seed": seed,
            "ppo": {"envs": 2},
            "curriculum": {"stages": ["easy"]},
            "evaluation": {"episodes": 0, "validate_every": 2, "validation_episodes": 1, "difficulties": ["easy"]},
            "trainer": trainer | {"save_steps": seed, "policy_kwargs": {"net_arch": [8]}},
        }
        pyre_rl.train(config, folder / name)
    RunFolder(shutil.copytree(folder / "a2", folder / "cut")).note(finished=False)
    return folder


@pytest.fixture(scope="module")
def written(sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    report_on([sweep], folder / "r.html", [*FEW, "--tables", "CSV,latex"], ["<b>a note</b>"])
    return folder


@pytest.fixture
def report(written):
    return json.loads((written / "r.json").read_text())


def test_a_sweeps_runs_are_grouped_by_their_settings(report, sweep, capsys):
    assert [(group["label"], group["seeds"], group["policies"]) for group in report["groups"]] == [
        (FAST, [2, 10], ["a2", "a10"]),
        (SLOW, [2, 10], ["b2", "b10"]),
    ]
    assert report["notes"] == ["<b>a note</b>", f"{sweep / 'cut'} has not finished, and is left out."]
    results = [policy["results"]["easy"] for policy in report["policies"]]
    grade = report["groups"][0]["results"]["easy"]["mean_score"]
    assert grade == pytest.approx((results[0]["mean_score"] + results[1]["mean_score"]) / 2)
    won = np.array([np.array(result["endings"]) == "success" for result in results], float)
    [pair] = report["group_pairs"]
    assert pair["ci95"] == difference_over_seeds(won[:2], won[2:], binary=True)["ci95"] and len(report["pairs"]) == 6
    assert pair["score"]["difference"] == pytest.approx(grade - report["groups"][1]["results"]["easy"]["mean_score"])
    print_report(report)
    out = capsys.readouterr().out
    assert f"{FAST} (2 seeds)" in out and out.count("seed 10") == 2 and "between training seeds and" in out


def test_curves_follow_the_grade_and_fall_back_to_success(report, sweep):
    [curve] = [curve for curve in report["groups"][0]["curves"] if curve["kind"] == "validation"]
    logged = [RunFolder(sweep / name).metrics()[-1]["validation/score/easy"] for name in ("a2", "a10")]
    assert curve["score"] == [[grade] for grade in logged]
    assert panels_of(lines_of(report["groups"]), ["easy"], "seconds") == [Panel("easy", "score")]
    curve["score"] = None
    assert Panel("easy", "success") in panels_of(lines_of(report["groups"]), ["easy"], "seconds")


def member(label, seed, weights=None, finished=True, **settings):
    return Member(label, Recipe({"algorithm": "grpo"} | settings, seed, finished, {}), weights or label)


def test_only_a_finished_run_with_a_seed_and_weights_of_its_own_is_another_seed():
    members = [member("a", 0), Member("explorer", None, None), member("b", 1), member("again", 1)]
    members += [member("copy", 2, "a"), member("cut", 3, finished=False), member("net", 0, algorithm="ppo", envs=4)]
    assert [(group.label, group.members, group.note) for group in group_by_seed(members)] == [
        ("grpo", [0, 2], None),
        ("explorer", [1], None),
        ("again", [3], "repeats the settings and the seed of b"),
        ("copy", [4], "has the same weights as a"),
        ("cut", [5], "has not finished training"),
        ("ppo", [6], None),
    ]


@pytest.mark.parametrize(
    ("first", "second", "labels"),
    [
        ({"x": 1}, {}, ["x=1", "x=default"]),
        ({"x": "/a/b/m"}, {"x": "/a/c/m"}, ["x=b/m", "x=c/m"]),
        ({"x": "/think"}, {"x": "/no_think"}, ["x=/think", "x=/no_think"]),
        (dict.fromkeys("wxyz", 1), dict.fromkeys("wxyz", 2), ["w=1 (+3 more)", "w=2 (+3 more)"]),
        ({"x": "y" * 50}, {"x": "y" * 51}, [f"x=...{'y' * 37}", f"x=...{'y' * 37} [c]"]),
        ({"x": "y" * 50 + "a"}, {"x": "y" * 50 + "b"}, [f"x=...{'y' * 36}a", f"x=...{'y' * 36}b"]),
        ({"x": "a" + "y" * 50}, {"x": "b\x1b[2J"}, [f"x=a{'y' * 36}...", r"x=b\x1b[2J"]),
    ],
)
def test_labels_are_short_and_differ(first, second, labels):
    members = [member("a", 0, **first), member("b", 1, **first), member("c", 0, **second)]
    assert [group.label for group in group_by_seed(members)] == labels


@pytest.mark.parametrize("name", ["grpo", "ppo", "sft"])
def test_an_older_releases_run_is_the_same_method_as_todays(tmp_path, name):
    old, new = RunFolder(OLD_RUNS / name), RunFolder(tmp_path)
    shutil.copy(old.record_file, new.record_file)
    config = old.config().in_use() | {"seed": 5}
    config["trainer"] |= {"save_steps": 99, "report_to": "wandb", "run_name": "mine"}
    config["evaluation"]["episodes"] = 7
    YAML().dump(config, new.config_file)
    assert read_recipe(new.path) == read_recipe(old.path)._replace(seed=5)
    new.note(world_size=2)
    assert read_recipe(new.path).settings == read_recipe(old.path).settings | {"processes": 2}
    new.note(world_size=1)
    config["trainer"]["max_steps"] = 1234
    YAML().dump(config, new.config_file)
    assert read_recipe(new.path).settings != read_recipe(old.path).settings


def labels_with(tmp_path, name, *changes):
    """Of the groups that an old run forms with a second seed of itself, and with a run for each of `changes`."""
    old, members = RunFolder(OLD_RUNS / name), []
    for seed, change in enumerate([[], [], *changes]):
        run = RunFolder(tmp_path / str(seed))
        run.path.mkdir(exist_ok=True)
        shutil.copy(old.record_file, run.record_file)
        config = load_config(old.config_file, ["scenario=null", "curriculum.stages=null", *change, f"seed={seed}"])
        YAML().dump(config.in_use(), run.config_file)
        members.append(Member(str(seed), read_recipe(run.path), str(seed)))
    return [group.label for group in group_by_seed(members)]


@pytest.mark.parametrize(
    ("name", "defaults"),
    [
        ("grpo", "trainer.beta=0 trainer.lr_scheduler_type=linear trainer.use_vllm=false trainer.delta=null"),
        ("grpo", "lora.lora_dropout=0 grouping=decision reward.weights.Time_Penalty=1 trainer.top_p=1"),
        ("sft", "trainer.weight_decay=0 trainer.max_length=1024 lora.use_dora=false"),
        ("ppo", "trainer.gae_lambda=0.95 trainer.policy_kwargs.activation_fn=tanh reward.weights.outcome=2"),
        ("ppo", "curriculum.stages=[easy,medium,hard_fixed,hard]"),
    ],
)
def test_a_default_that_is_written_out_splits_no_group(tmp_path, name, defaults):
    assert labels_with(tmp_path, name, defaults.split()) == [name]


@pytest.mark.parametrize(
    ("name", "key", "default", "other"),
    [
        ("grpo", "trainer.beta", "0.0", "0.04"),
        ("grpo", "trainer.use_vllm", "false", "true"),
        ("grpo", "grouping", "decision", "gigpo"),
        ("grpo", "reward.weights.time_penalty", "1.0", "2.0"),
        ("sft", "trainer.max_length", "1024", "null"),
        ("ppo", "reward.weights.outcome", "2.0", "1.0"),
        ("ppo", "trainer.clip_range", "0.2", "0.1"),
        ("ppo", "curriculum.kind", "patience", "adversarial"),
        ("sft", "lora.bias", "none", "all"),
    ],
)
def test_a_label_gives_the_value_of_a_default(tmp_path, name, key, default, other):
    assert labels_with(tmp_path, name, [f"{key}={other}"]) == [f"{key}={default}", f"{key}={other}"]


def test_a_mapping_in_place_of_a_list_is_one_setting(tmp_path):
    key = "trainer.policy_kwargs.net_arch"
    first, second = labels_with(tmp_path, "ppo", [f"{key}={{pi: [4], vf: [2]}}"])
    assert first.startswith(f"{key}=[") and second == key + '={"pi":[4],"vf":[2]}'


def test_the_defaults_are_those_that_a_trainer_gets(tiny_config):
    task = make_task(load_config(tiny_config))
    args, defaults = make_learner(task).args, option_defaults("grpo", {})["trainer"]
    # TRL works a null out from other options. The rest are ours to set, and no part of a recipe.
    left_out = {*TRAINER["grpo"].honoured} - {*task.config.trainer, "seed", "max_completion_length"}
    keys = [key for key in left_out if defaults.get(key) is not None and not f"trainer.{key}".startswith(BOOKKEEPING)]
    assert len(keys) > 30 and {key: getattr(args, key) for key in keys} == {key: defaults[key] for key in keys}


@pytest.mark.parametrize("width", [60, 80, 120, 200])
@pytest.mark.parametrize("count", [1, 4])
def test_the_terminal_cuts_no_setting_and_no_interval(report, capsys, monkeypatch, width, count):
    monkeypatch.setenv("COLUMNS", str(width))
    settings = ["trainer.per_device_train_batch_size=128", "trainer.learning_rate=0.0003", "lora.r=16"]
    report["groups"][1]["label"] = report["group_pairs"][0]["second"] = ", ".join(settings)
    report["difficulties"] = names = ["easy", "medium", "hard", "extreme"][:count]
    for each in (*report["groups"], *report["policies"]):
        each["results"] = dict.fromkeys(names, each["results"]["easy"])
    report["group_pairs"] = [report["group_pairs"][0] | {"difficulty": name} for name in names]
    print_report(report)
    rows = [line for line in capsys.readouterr().out.splitlines() if line.startswith(("│", "┃"))]
    assert max(map(len, rows)) <= width
    table = "\n".join(rows)
    tables = table.count("┃ policy") + table.count("┃ minus")
    whole = settings if width >= 80 else [part for setting in settings for part in setting.split("=")]
    assert all(table.count(setting) >= tables for setting in whole) and (tables == 2 or width < 200)
    assert all(table.count(name) == 2 for name in names)
    assert all(row.count("(") == row.count(")") for row in rows)
    assert table.count("({:.3f}-{:.3f})".format(*report["groups"][1]["results"]["easy"]["score_ci95"])) >= count


def test_best_policies_group_apart_from_final_ones(sweep):
    best = [read_recipe(sweep / name / "best_policy") for name in ("a2", "a10")]
    assert best[0].settings == best[1].settings and best[0].settings["weights"] == "best_policy"
    assert read_recipe(sweep / "a2" / "policy") == read_recipe(sweep / "a2")


def test_tables_hold_the_reports_figures(report, written):
    def rows(name):
        return list(csv.DictReader((written / f"r-{name}.csv").read_text().splitlines()))

    result = report["groups"][1]["results"]["easy"]
    assert [float(rows("results")[1][key]) for key in ("grade_low", "grade_high")] == result["score_ci95"]
    assert [(row["group"], row["seed"]) for row in rows("seeds")][1:3] == [(FAST, "10"), (SLOW, "2")]
    assert float(rows("differences")[0]["grade_difference"]) == report["group_pairs"][0]["score"]["difference"]
    assert f"=0.001 & 2 & no & ${result['mean_score']:.3f}$" in (written / "r-results.tex").read_text()


def test_a_label_stays_text_in_every_export(report, tmp_path):
    report["groups"][0]["label"] = AWKWARD
    report["groups"][1]["label"] = "_hidden"
    for name in ("t.csv", "t.tex"):
        write_table("results", report, tmp_path / name)
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))[1][0] == f"'{AWKWARD}"
    escaped = r"=1+\$\textbackslash{}x\{\$ \& 50\% \textless{}b\textgreater{}\_\# &"
    assert escaped in (tmp_path / "t.tex").read_text()
    write_figure("curves", report, tmp_path / "f.svg")
    assert {AWKWARD, "_hidden", "grade", "easy"} <= set(ElementTree.parse(tmp_path / "f.svg").getroot().itertext())
    for name in ("results", "differences"):
        assert write_figure(name, report, tmp_path / "f.pdf") and (tmp_path / "f.pdf").read_bytes().startswith(b"%PDF")


def test_a_table_says_what_was_left_out_and_a_spreadsheet_can_read_any_label(report, tmp_path):
    report["notes"] = ["b3 failed: the loss\nis not finite"]
    report["groups"][1] |= {"label": "prompt.system=Sors d'ici, dépêche-toi", "note": "has not finished training"}
    for name in ("t.csv", "t.tex"):
        write_table("results", report, tmp_path / name)
    comments = (tmp_path / "t.tex").read_text(encoding="utf-8").partition(r"\begin")[0].splitlines()
    assert all(line.startswith("%") for line in comments) and "% b3 failed: the loss is not finite" in comments
    assert "dépêche-toi has not finished training" in comments[-1]
    assert (tmp_path / "t.csv").read_bytes().startswith(BOM_UTF8 + b"group,")


def test_a_figure_of_many_groups_has_the_first_against_each_and_cuts_no_number(report):
    key = "reward.weights.progress_regression_penalty="
    labels = [f"lora.r=8, {key}-{weight}.25" for weight in range(10, 16)]
    [group, _], [pair] = report["groups"], report["group_pairs"]
    for count, rows in ((5, 10), (6, 5)):
        report["groups"] = [group | {"label": label} for label in labels[:count]]
        report["group_pairs"] = [pair | {"first": a, "second": b} for a, b in combinations(labels[:count], 2)]
        names = [name.get_text() for name in FIGURES["differences"](report).axes[0].get_yticklabels()]
        assert len(names) == rows
    assert names[-1].split("\n") == ["lora.r=8,", key, "-10.25", "minus lora.r=8,", key, "-15.25"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("wait --tables csv", "r-seeds.csv exists already"),
        ("wait --figures pdf --overwrite", "cannot also be a folder"),
        ("wait --figures png", "takes svg, pdf"),
        ("wait --out table.CSV", "add --tables csv"),
        ("wait --out paper.pdf", "add --figures pdf"),
        (".", "has no finished run"),
    ],
)
def test_mistakes_are_caught_before_anything_is_written(cli, monkeypatch, tmp_path, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r-curves.pdf").mkdir()
    for name in ("r-seeds.csv", "sweep.json"):
        (tmp_path / name).write_text(NO_VARIANTS)
    status, _, error = cli("compare", "--out", "r.html", *arguments.split())
    assert status == 2 and message in error and "to play" not in error and len(list(tmp_path.iterdir())) == 3


def test_the_page_leads_with_groups(chromium, written):  # noqa: F811
    with checked_page(chromium) as page:
        page.goto((written / "r.html").as_uri())
        names = [name.strip() for name in page.locator("#success tbody th").all_inner_texts()]
        assert [" ".join(name.split()) for name in names[:4]] == [
            f"{FAST} 2 seeds",
            "seed 2",
            "seed 10",
            f"{SLOW} 2 seeds",
        ]
        assert page.locator(".matrix tbody tr").count() == 2 and "<b>a note</b>" in page.inner_text(".notes")
        page.hover(f".legend button:has-text('{SLOW}')")
        assert page.locator("[id=run-0-training-band].faded").count() == 2
        assert page.locator("[id=run-1-training-band]:not(.faded)").count() == 2
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 390")


def test_the_rescues_path_is_drawn_in_the_screens_own_pixels(chromium, cli, tmp_path):  # noqa: F811
    asked = ("explorer", "--world", "rescue", "--difficulty", "medium", "--episodes", 1, "--json")
    report = json.loads(cli("compare", *asked, "--out", tmp_path / "r.html")[1])
    start = load_world("rescue").reset(report["episode_seeds"], "medium").picture(0)
    with checked_page(chromium, device_scale_factor=2) as page:
        page.goto((tmp_path / "r.html").as_uri())
        [[film]] = json.loads(page.text_content("#films"))["films"]
        x, y = film["path"][0]
        assert "@" in start[y][x].glyph and len(film["path"]) == len(film["steps"]) + 1
        assert page.eval_on_selector("canvas", "canvas => canvas.width / canvas.getBoundingClientRect().width") == 2
        assert "episodes only" in page.inner_text("header")
