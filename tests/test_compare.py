import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from browser import chromium, page  # noqa: F401

from pyre_rl.report import collecting
from pyre_rl.report.training import read_training
from pyre_sim import load_world
from rollout.evaluation.saved_episodes import read_episode, read_episodes
from rollout.evaluation.statistics import paired_difference
from rollout.policies.loading import may_be_a_language_model

FEW = ("--difficulty", "extreme", "--episodes", 2)
SCENARIO = Path(__file__).with_name("scenarios") / "shut_the_fire_in.yaml"
CORRIDOR = ("--scenario", SCENARIO)
MARKUP = "<img src=x onerror=\"document.title='run'\">"


@pytest.fixture
def compare(cli, tmp_path):
    def run(*arguments):
        status, out, error = cli("compare", *arguments, "--out", tmp_path / "report.html", "--overwrite", "--json")
        assert status == 0, error
        return json.loads(out)

    return run


@pytest.fixture
def played(monkeypatch):
    """How many episodes each policy was really made to play."""
    counts, play_each = [], collecting.play_each

    def counting(world, policy, names, *rest):
        counts.append(len(names))
        return play_each(world, policy, names, *rest)

    monkeypatch.setattr(collecting, "play_each", counting)
    return counts


def rewrite(path, change):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(change(row)) + "\n" for row in rows))


def test_figures_are_evals_and_pairs_are_of_the_same_episodes(compare, cli, tmp_path):
    report = compare("explorer", "oracle", "random", "--episodes", 8, "--seed", 3)
    assert report == json.loads((tmp_path / "report.json").read_text()) and report["format_version"] == 1
    assert report["difficulties"] == ["easy", "medium", "hard", "extreme"]
    assert [policy["description"]["privileged"] for policy in report["policies"]] == [False, True, False]
    alone = json.loads(
        cli("eval", "--policy", "random", "--difficulty", "hard", "--episodes", 8, "--seed", 3, "--json")[1]
    )
    together = report["policies"][2]["results"]["hard"]
    assert all(alone[key] == together[key] for key in together.keys() - {"endings"})

    won = {p["label"]: np.array(p["results"]["hard"]["endings"]) == "success" for p in report["policies"]}
    pairs = [pair for pair in report["pairs"] if pair["difficulty"] == "hard"]
    assert len(pairs) == 3
    for pair in pairs:
        assert pair["ci95"] == paired_difference(won[pair["first"]], won[pair["second"]])["ci95"]
    first_split = next(at for at, count in enumerate(sum(won.values())) if count in (1, 2))
    assert report["examples"]["seeds"]["hard"] == report["episode_seeds"][first_split]


def test_only_missing_episodes_are_played(compare, cli, played, tmp_path):
    keep, asked = tmp_path / "keep", ("hinted", "explorer", "--difficulty", "hard,extreme", "--episodes", 4)
    fresh = compare(*asked)
    keep.mkdir()
    saved = ("eval", "--policy", "hinted", "--episodes", 6, "--difficulty")
    cli(*saved, "medium,hard", "--save", keep / "more.jsonl")
    cli(*saved, "extreme", "--validation", "--save", keep / "another-stream.jsonl")
    for reused, counts in (([4, 0], [4, 8]), ([8, 8], [])):
        played.clear()
        report = compare(*asked, "--keep", keep)
        assert played == counts and [policy["reused_episodes"] for policy in report["policies"]] == reused
        assert [policy["results"] for policy in report["policies"]] == [p["results"] for p in fresh["policies"]]


def test_a_scenario_that_changed_is_played_again(compare, played, request, tmp_path):
    scenario = shutil.copy(request.path.parent / "scenarios" / "detour.yaml", tmp_path)
    asked = ("explorer", "--scenario", scenario, "--episodes", 1, "--keep", tmp_path / "keep")
    assert compare(*asked)["difficulties"] == ["detour"]
    compare(*asked)
    assert played == [1]
    (tmp_path / "detour.yaml").write_text((tmp_path / "detour.yaml").read_text() + "\n# edited\n")
    compare(*asked)
    assert played == [1, 1]


def test_a_models_episodes_are_kept_for_its_weights_prompt_and_decoding(compare, cli, played, trained_run, tmp_path):
    run, keep = shutil.copytree(trained_run, tmp_path / "run"), tmp_path / "keep"
    keep.mkdir()
    one = (*CORRIDOR, "--episodes", 1, "--precision", "float32")
    cli("eval", "--policy", run, *one, "--save", keep / "run.jsonl")
    [policy] = compare(run, *one, "--keep", keep)["policies"]
    assert not played and policy["description"]["prompt"]["memory"] == "map"
    last = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    expected = {"algorithm": "grpo", "continuation": "explorer", "decisions": 16, "world_steps": last["world_steps"]}
    assert policy["training"].items() >= expected.items()

    compare(run, *one, "--keep", keep, "--memory", "none")
    compare(run, *one, "--keep", keep, "--temperature", 0)
    weights = run / "adapter" / "adapter_model.safetensors"
    content = bytearray(weights.read_bytes())
    content[-4] ^= 1
    weights.write_bytes(content)
    compare(run, *one, "--keep", keep)
    assert played == [1, 1, 1]


def test_only_a_language_model_waits_for_the_last_one_to_be_freed(tiny_model):
    runs = Path(__file__).parent / "release" / "data" / "runs"
    names = [tiny_model, runs / "grpo", "owner/model", runs / "ppo", "Explorer", "openai:m"]
    assert [may_be_a_language_model(str(name), load_world()) for name in names] == [True] * 3 + [False] * 3


def test_unreadable_answers_are_counted_or_unknown(compare, played, tiny_model, tmp_path):
    free = ("--answers", "free", "--max-tokens", 1, "--memory", "none", "--precision", "float32")
    asked = (tiny_model, *free, *CORRIDOR, "--episodes", 1, "--keep", tmp_path / "keep")
    assert compare(*asked)["policies"][0]["results"][SCENARIO.stem]["unreadable_share"] > 0.5
    # As the first release saved them.
    [file] = (tmp_path / "keep").iterdir()
    file.write_text(re.sub(r'"readable": \w+, ', "", file.read_text()))
    assert compare(*asked)["policies"][0]["results"][SCENARIO.stem]["unreadable_share"] is None
    assert played == [1]


def test_finished_policies_outlast_an_interruption(cli, monkeypatch, tmp_path):
    play_each = collecting.play_each

    def interrupted(world, policy, *rest):
        result = play_each(world, policy, *rest)
        if policy.describe()["privileged"]:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(collecting, "play_each", interrupted)
    assert (
        cli("compare", "explorer", "oracle", *FEW, "--keep", tmp_path / "keep", "--out", tmp_path / "r.html")[0] == 130
    )
    [file] = (tmp_path / "keep").iterdir()
    episodes = list(read_episodes(file))
    assert [episode.policy["name"] for _, episode in episodes] == ["explorer"] * 2
    assert read_episode(episodes[1][0]) == episodes[1][1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: row | {"format_version": 2}, "line 1 has format version 2"),
        (lambda row: {"step": 1}, "no format version"),
        (lambda row: row | {"steps": []}, "is not a saved episode: steps"),
        (lambda row: row | {"steps": row["steps"][:-1]}, "does not replay"),
        (lambda row: row | {"steps": [row["steps"][0] | {"action": "?"}]}, "an action that"),
        (None, "line 2 is not JSON"),
    ],
)
def test_a_bad_kept_file_stops_it_before_any_play(cli, played, tmp_path, change, message):
    file = tmp_path / "saved.jsonl"
    cli("eval", "--policy", "explorer", *FEW, "--save", file)
    rewrite(file, change) if change else file.write_text(file.read_text()[:-20])
    status, _, error = cli("compare", "oracle", "explorer", *FEW, "--keep", tmp_path, "--out", tmp_path / "r.html")
    assert status == 2 and message in error and str(file) in error
    assert not played and list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("explorr --out r.html", "Did you mean 'explorer'"),
        ("empty --out r.html", "cannot load"),
        ("wait --out r.html", "given twice"),
        ("WAIT --out r.html --keep new", "cannot tell WAIT from wait"),
        ("--out taken.html", "taken.json exists already"),
        ("--out r.json", "names the HTML file"),
        ("--out empty", "names the HTML file"),
        ("--out none/r.html", "no folder none"),
        ("--out r.html --keep taken.json", "cannot write in taken.json"),
        ("--out r.html --keep r.html", "cannot also be a folder"),
    ],
)
def test_mistakes_are_caught_before_any_play(cli, played, monkeypatch, tmp_path, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "taken.json").write_text("mine")
    status, _, error = cli("compare", "wait", *arguments.split())
    assert status == 2 and message in error and not played
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "taken.json"]


def test_world_steps_counted_only_since_a_resume_are_not_used(trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    rewrite(run / "metrics.jsonl", lambda row: row | {"world_steps": None} if row["step"] == 1 else row)
    training = read_training(run)
    [curve] = [curve for curve in training["curves"] if curve["kind"] == "validation"]
    assert training["world_steps"] is None and curve["world_steps"] is None and len(curve["seconds"]) == 2


def test_the_page_in_a_browser(compare, cli, page, trained_run, tmp_path):  # noqa: F811
    odd, old = (shutil.copytree(trained_run, tmp_path / name) for name in (MARKUP, "old"))
    rewrite(old / "metrics.jsonl", lambda row: {key: row[key] for key in row if key != "world_steps"})
    keep, asked = tmp_path / "keep", ("--difficulty", "hard,extreme", "--episodes", 1, "--precision", "float32")
    keep.mkdir()
    cli("eval", "--policy", odd, *asked, "--save", keep / "odd.jsonl")
    # The two runs have the same weights, so one set of episodes serves both.
    rewrite(
        shutil.copy(keep / "odd.jsonl", keep / "old.jsonl"),
        lambda row: row | {"policy": row["policy"] | {"name": "old"}},
    )
    said = f"</script>{MARKUP}"
    rewrite(keep / "odd.jsonl", lambda row: row | {"steps": [step | {"completion": said} for step in row["steps"]]})
    report = compare("oracle", "wait", odd, old, *asked, "--keep", keep)
    assert [policy["reused_episodes"] for policy in report["policies"]] == [0, 0, 2, 2]
    address, requests = (tmp_path / "report.html").as_uri(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)

    page.click("#pairs button:text('extreme')")
    [pair] = [p for p in report["pairs"] if (p["difficulty"], p["second"]) == ("extreme", "wait")]
    assert pair["difference"] == 1
    assert page.locator(".matrix:visible td b").all_inner_texts()[0:4:3] == ["+100.0", "\N{MINUS SIGN}100.0"]

    assert "old: did not count world steps" in page.inner_text(".gaps")
    by_steps, by_time = page.locator(".charts").all()
    assert not by_steps.locator("[id^=run-1-]").count() and by_time.locator("[id^=run-1-]").count()
    page.hover(".legend button:has-text('old')")
    assert page.locator("[id^=run-0-].faded").count() and not page.locator("[id^=run-1-].faded").count()

    def pictures():
        return page.eval_on_selector_all("canvas", "all => all.map(canvas => canvas.toDataURL())")

    assert pictures()[0] != pictures()[1]
    page.fill("#step", "0")
    assert len(set(pictures())) == 1
    start = load_world().reset(report["episode_seeds"], "extreme").observation(0)["map_state"]
    film = json.loads(page.text_content("#films"))["films"][1][0]
    assert film["path"][0] == [start["agent_x"], start["agent_y"]]

    assert page.locator(".films figcaption").nth(2).inner_text() == MARKUP
    assert page.locator(".answer").nth(2).inner_text() == said
    assert not page.locator("img").count() and requests == [address]


def test_overwrite_spares_json_that_is_no_report(cli, tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 1}')
    status, _, error = cli("compare", "wait", "random", "--episodes", 1, "--out", tmp_path / "run.html", "--overwrite")
    assert (status, "not an earlier report" in error) == (2, True)
    assert (tmp_path / "run.json").read_text() == '{"format_version": 1}'
