import json
import runpy
import shutil
from pathlib import Path

import numpy as np

import pyre_rl
from pyre_sim import load_world
from reward import Scorer
from train.config.loading import load_config

SCRIPTS = Path(__file__).parents[1] / "scripts"


CONTROLS = runpy.run_path(SCRIPTS / "controls.py")


def test_the_word_count_goes_the_way_named_most_often(tmp_path):
    (tmp_path / "hall.yaml").write_text(json.dumps({"map": ["#######", "E..@..#", "#####*#", "#######"], "spread": 0}))
    world = load_world(scenario=tmp_path / "hall.yaml")
    episodes = world.reset(range(8), "hall")
    policy = CONTROLS["Control"](world, CONTROLS["word_count"], "brief", "routes")
    assert set(map(world.action_text, policy.act(episodes, np.arange(8)).actions)) == {"move(direction='west')"}


def test_the_smallest_distance_reads_numbers_in_words():
    text = "I can reach an exit in twenty-one steps going north, nine going east. I see flames one step south."
    assert [CONTROLS["smallest_distance"](text, way) for way in ("north", "east", "south")] == [-21, -9, -np.inf]


def test_counting_directions_in_the_lean_narrative_does_no_better_than_a_random_walk():
    world = load_world()
    counting = CONTROLS["Control"](world, CONTROLS["word_count"], "lean", "map")
    counted, random = (pyre_rl.evaluate(world, policy, "medium", 200) for policy in (counting, "random"))
    assert counted["success_rate"] < random["success_rate"] + 0.1


def test_the_outcome_term_repeats_what_the_ending_rubrics_say():
    world, row = load_world(), runpy.run_path(SCRIPTS / "outcome_effect.py")["row"]
    config = load_config("all-layers-cpu")
    *_, correlation, at_half, _, at_twenty = row(world, "medium", Scorer(world, config.reward.weights), config.fork)
    assert float(correlation) > 0.98
    assert float(at_half.rstrip("%")) < float(at_twenty.rstrip("%")) < 10


def test_a_row_of_the_table_names_its_run(cli, trained_run, tmp_path):
    shutil.copytree(trained_run, tmp_path / "mine")
    figures = cli("eval", "--policy", tmp_path / "mine", "--difficulty", "extreme", "--episodes", 2, "--json")[1]
    (tmp_path / "mine.eval.json").write_text(figures)
    row = runpy.run_path(SCRIPTS / "results_table.py")["row"](tmp_path / "mine.eval.json")
    assert row[:4] == ["mine", "map", "explorer (teacher)", "16"]
    assert int(row[4].replace(",", "")) > 16
    assert row[5:] == ["2", "0.0% (0-66)"]


def test_a_worlds_table_gives_each_runs_gain_over_its_base(cli, trained_run, tiny_model, tmp_path):
    options = ("--difficulty", "extreme", "--episodes", 2, "--out", tmp_path / "report.html", "--json")
    report = json.loads(cli("compare", trained_run, tiny_model, "random", *options)[1])
    script = runpy.run_path(SCRIPTS / "worlds_table.py")
    assert [row[0] for row in script["rows"](report)] == ["trained minus untrained", "trained", "untrained", "random"]
    pair = {"difference": 0.25, "ci95": [0.104, 0.4]}
    assert script["gain"](pair) == "+25 (10 to 40)"
    assert script["gain"](pair | {"score": {"difference": -0.02, "ci95": [-0.05, 0.01]}}) == "-0.020 (-0.050 to 0.010)"


def test_the_transfer_table_puts_each_adapter_in_its_column(cli, trained_run, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    options = ("--world", "spill", "--difficulty", "hard", "--episodes", 4, "--out", tmp_path / "report.html", "--json")
    report = json.loads(cli("compare", trained_run, "oracle", "wait", "random", "explorer", *options)[1])
    report["policies"][0]["training"]["seconds"] = 890
    # Else it would get what `wait` gets, and their columns could be swapped.
    report["policies"][3]["results"]["hard"]["success_rate"] = 0.25
    script = runpy.run_path(SCRIPTS / "transfer_table.py")
    row = dict(zip(script["HEADER"], script["row"](report), strict=True))
    # The oracle stands in for the fire-trained adapter, so more training loses every episode.
    assert (row["Fire-trained"], row["After more training"]) == ("100.0% (51-100)", "0.0% (0-49)")
    assert (row["World"], row["Minutes"], row["Gain (paired)"][:4]) == ("spill", "15", "-100")
    assert row["Untrained"] == "0.0% (0-49)" != row["Explorer"]
    assert row["Random"].startswith("25.0%")


def test_the_groupings_table_covers_seeds(tmp_path, capsys):
    script = runpy.run_path(SCRIPTS / "groupings_report.py")
    for grouping in script["GROUPINGS"]:
        for seed, rate in enumerate([0.18, 0.02, 0.28]):
            (run := tmp_path / f"{grouping}-{seed}").mkdir()
            row = {"step": 2, "decisions": 24, "episodes": seed, "success/medium": rate}
            (run / "metrics.jsonl").write_text(json.dumps(row) + "\n")
            run.with_suffix(".figures.json").write_text(json.dumps({"episodes": 50, "success_rate": rate}))
    script["main"](tmp_path)
    # Pooled as 150 episodes, these seeds would give 11-23.
    row = "| `gigpo` | 24, 24, 24 | 2, 2, 2 | 0, 1, 2 | **16%** (0.4-61); by seed 18, 2, 28 |"
    assert row in capsys.readouterr().out and (tmp_path / "groupings.png").is_file()
