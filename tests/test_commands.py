import io
import json
from pathlib import Path

import pytest
from tiny import python

SCENARIOS = Path(__file__).with_name("scenarios")
TRACES = json.loads((SCENARIOS / "expected.json").read_text())["traces"]
EVAL_KEYS = {"success_rate", "success_ci95", "death_rate", "timeout_rate", "mean_steps", "mean_return", "rubrics"}


def json_lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_eval_prints_a_json_line_for_each_difficulty(cli):
    _, output, _ = cli("eval", "--policy", "Explorer", "--difficulty", "EASY, hard", "--episodes", 200, "--json")
    easy, hard = json_lines(output)
    assert (easy["difficulty"], hard["difficulty"], hard["episodes"]) == ("easy", "hard", 200)
    assert hard.keys() >= EVAL_KEYS
    assert hard["success_rate"] + hard["death_rate"] + hard["timeout_rate"] == pytest.approx(1)
    assert hard["success_ci95"][0] < hard["success_rate"] < hard["success_ci95"][1] < easy["success_rate"]
    assert len(hard["rubrics"]) == 14
    assert hard["rubrics"]["time_step_penalty"] == pytest.approx(-0.01 * hard["mean_steps"])
    assert hard["rubrics"]["self_survive_bonus"] == pytest.approx(5 * hard["success_rate"])
    assert hard["mean_return"] == pytest.approx(sum(hard["rubrics"].values()))


def test_eval_depends_on_the_seed_and_not_on_the_batch(cli, monkeypatch):
    command = ["eval", "--policy", "hinted", "--difficulty", "hard", "--episodes", 50, "--json"]
    whole, other = cli(*command)[1], cli(*command, "--seed", 1)[1]
    monkeypatch.setattr("rollout.evaluation.episodes.BATCH_EPISODES", 7)
    assert cli(*command)[1] == whole
    assert json.loads(other)["rubrics"] != json.loads(whole)["rubrics"]


def test_the_oracle_is_labelled_privileged(cli):
    assert "privileged" in cli("eval", "--policy", "oracle", "--episodes", 2)[1]
    assert "privileged" not in cli("eval", "--policy", "explorer", "--episodes", 2)[1]


@pytest.mark.parametrize("name", TRACES)
@pytest.mark.parametrize("save", [str, str.upper, lambda text: "\ufeff# mine\r\n" + text.replace("\n", " \r\n\r\n")])
def test_play_replays_an_action_list_as_people_save_it(cli, tmp_path, name, save):
    (tmp_path / "actions.txt").write_bytes(save("\n".join(TRACES[name]["actions"])).encode())
    _, output, _ = cli(
        "play", "--scenario", SCENARIOS / f"{name}.yaml", "--actions", tmp_path / "actions.txt", "--json"
    )
    steps = json_lines(output)
    assert [step["action"] for step in steps] == TRACES[name]["actions"]
    assert [step["reward"] for step in steps] == pytest.approx(TRACES[name]["rewards"], abs=1e-4)
    assert [step["done"] for step in steps] == [False] * (len(steps) - 1) + [True]
    assert "out of the building" in steps[-1]["narrative"]


def test_play_takes_the_keyboard_and_draws_a_coloured_map(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr("sys.stdin", io.StringIO("[/red] fly\nEast\nmove(east)\neast\n"))
    status, output, error = cli("play", "--scenario", SCENARIOS / "shut_the_fire_in.yaml")
    assert (status, error.count("not an action")) == (0, 1)
    assert "Success after 3 steps" in output
    assert "\x1b[" in output and "@" in output and "I moved east." in output


@pytest.mark.parametrize("level", [("epidemic", "easy"), ("flood+epidemic", "epidemic-easy")])
def test_play_explains_the_goal_the_picture_the_labels_and_the_ending(cli, monkeypatch, level):
    monkeypatch.setattr("sys.stdin", io.StringIO("wait\n" * 10))
    _, output, error = cli("play", "--world", level[0], "--difficulty", level[1])
    assert "Goal Get infection below 20%" in output and ".. true infection below 20%" in output
    assert "ash: Aid district 0; " in error and "b: Test district 1; " in error
    assert output.splitlines()[-2].startswith("Not contained in time. After all 10 days")


@pytest.mark.parametrize(
    ("world", "key"),
    [("tower", " v stairs down"), ("rising-water", " ^ high ground"), ("earthquake", "><"), ("spill", " : toxin")],
)
def test_play_fits_a_building_and_its_legend_in_80_columns(cli, monkeypatch, world, key):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    _, output, _ = cli("play", "--world", world)
    assert "look(direction='north');" in output and "\N{HORIZONTAL ELLIPSIS}" not in output
    assert key in output.partition("Goal")[2]


def test_play_watches_a_run(cli, trained_run):
    steps = json_lines(cli("play", "--policy", trained_run, "--difficulty", "extreme", "--json")[1])
    assert [step["step"] for step in steps] == list(range(1, len(steps) + 1))
    assert steps[-1]["done"]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("eval --policy explorr", "'explorer'"),
        ("eval --policy runs/none/here", "runs/none/here"),
        ("eval --policy no-such/model", "no-such/model"),
        ("eval --policy random --difficulty hrd", "'hard'"),
        ("eval --policy random --episodes 0", "--episodes"),
        ("eval --policy random --world flod", "'flod'"),
        ("eval --policy random --scenario none.yaml", "none.yaml"),
        ("play --seed -1", "seed"),
        ("play --seed 99999999999999999999999", "seed"),
        ("play --actions none.txt", "none.txt"),
        ("train quikstart", "'quickstart'"),
        ("train --resume --out nowhere", "no run to resume"),
        ("push nowhere --repo-id a/b", "no run"),
    ],
)
def test_a_mistake_exits_with_2_and_names_its_cause(cli, command, named):
    status, output, error = cli(*command.split())
    assert (status, output) == (2, "")
    assert named in error


def test_a_bad_line_in_an_action_list_is_found_before_the_first_step(cli, tmp_path):
    (tmp_path / "actions.txt").write_text("wait()\n\nmove(direction='up')\n")
    status, output, error = cli("play", "--actions", tmp_path / "actions.txt", "--json")
    assert (status, output, "line 3" in error) == (2, "", True)


def test_scripted_policies_start_without_torch():
    code = "import sys; from pyre_rl.cli import main; main(['eval', '--policy', 'wait']); print('torch' in sys.modules)"
    assert python("-c", code).stdout.endswith("False\n")


@pytest.mark.parametrize("what", ["sim", "train"])
def test_a_benchmark_reports_both_sides_and_their_ratio(cli, tiny_config, what):
    [figures] = json_lines(
        cli("bench", what, "--config", tiny_config, "--rounds", 1, "--json", "--set", "trainer.bf16=true")[1]
    )
    assert figures["ratio"] == pytest.approx(figures["ours"] / figures["peer"])
    assert figures["peer"] > 0
