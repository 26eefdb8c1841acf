import json
import runpy
import shutil
from pathlib import Path

import numpy as np

from pyre_sim import load_world

SCRIPTS = Path(__file__).parents[1] / "scripts"


def test_the_word_count_goes_the_way_named_most_often(tmp_path):
    (tmp_path / "hall.yaml").write_text(json.dumps({"map": ["#######", "E..@..#", "#####*#", "#######"], "spread": 0}))
    world = load_world(scenario=tmp_path / "hall.yaml")
    episodes = world.reset(range(8), "hall")
    policy = runpy.run_path(SCRIPTS / "word_count.py")["WordCount"](world, "routes")
    assert set(map(world.action_text, policy.act(episodes, np.arange(8)).actions)) == {"move(direction='west')"}


def test_a_row_of_the_table_names_its_run(cli, trained_run, tmp_path):
    shutil.copytree(trained_run, tmp_path / "mine")
    figures = cli("eval", "--policy", tmp_path / "mine", "--difficulty", "extreme", "--episodes", 2, "--json")[1]
    (tmp_path / "mine.eval.json").write_text(figures)
    row = runpy.run_path(SCRIPTS / "results_table.py")["row"](tmp_path / "mine.eval.json")
    assert row[:4] == ["mine", "map", "explorer", "16"]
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
