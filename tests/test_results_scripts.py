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
    episodes, policy = world.reset(range(8), "hall"), runpy.run_path(SCRIPTS / "word_count.py")["WordCount"]("routes")
    assert set(map(world.action_text, policy.act(episodes, np.arange(8)).actions)) == {"move(direction='west')"}


def test_a_row_of_the_table_names_its_run(cli, trained_run, tmp_path):
    shutil.copytree(trained_run, tmp_path / "mine")
    figures = cli("eval", "--policy", tmp_path / "mine", "--difficulty", "extreme", "--episodes", 2, "--json")[1]
    (tmp_path / "mine.eval.json").write_text(figures)
    row = runpy.run_path(SCRIPTS / "results_table.py")["row"](tmp_path / "mine.eval.json")
    assert row[:4] == ["mine", "map", "explorer", "16"]
    assert int(row[4].replace(",", "")) > 16
    assert row[5:] == ["2", "0.0% (0-66)"]
