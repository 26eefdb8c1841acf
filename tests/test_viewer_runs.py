"""Runs in the viewer: their routes, and their page in Chromium."""

import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from browser import checked_page, chromium  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from served import served_here
from test_viewer_routes import viewer
from viewer_files import read_lines, write_lines

import pyre_rl
from pyre_rl.viewer.credit import credit
from pyre_rl.viewer.runs.curves import MOST_POINTS, Metrics
from pyre_rl.viewer.runs.index import RunIndex
from rollout.scoring import AnswerScorer, Scaling

RUNS, WRONG = "/viewer/api/runs", "progress_regression_penalty"
MARKUP = "</pre><img src=x onerror=alert(1)>"
WEIGHTS = {"reward.weights": {WRONG.title(): -20}, "fork.continuation": "explorer"}


@pytest.fixture(scope="module")
def folder(tiny_config, tmp_path_factory):
    """One run pays for walking away from the exit. The other is of whole conversations, in a world from a file."""
    folder = tmp_path_factory.mktemp("viewed") / "runs"
    sizes = {"trainer.max_steps": 3, "samples.every": 1}
    pyre_rl.train(tiny_config, folder / "a-wrong", set=WEIGHTS | sizes)
    world = folder.parent / "world.py"
    world.write_text(
        "class Talk:\n"
        "    def reset(self, seed=None):\n"
        "        self.turn = 0\n"
        f"        return {MARKUP!r}, {{}}\n"
        "    def step(self, action):\n"
        "        self.turn += 1\n"
        "        return f'Turn {self.turn}', sum(action.encode()) % 7 / 7, self.turn == 3, False, {}\n"
    )
    config = {
        "model": pyre_rl.Run(folder / "a-wrong").config["model"],
        "world": f"{world}:Talk",
        "prompt": {"history": "all", "max_tokens": 3, "system": "Be brief."},
        "reward": {"weights": {"step_reward": 3}},
        "evaluation": {"episodes": 0, "validate_every": 0},
        "trainer": {"max_steps": 1, "num_generations": 3, "per_device_train_batch_size": 3, "bf16": False},
    }
    pyre_rl.train(config, folder / "sweep" / "talk" / "seed-0")
    world.write_text("raise SystemExit('the viewer ran a file of a run')")
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with served_here("--run", folder) as url:
        yield url


def training_copy(source, target, updates):
    """The run as it was after so many updates: no adapter, and not finished."""
    target.mkdir(parents=True)
    shutil.copy(source / "config.yaml", target)
    record = json.loads((source / "run.json").read_text())
    (target / "run.json").write_text(json.dumps(record | {"finished": False}))
    for name, key in (("metrics.jsonl", "step"), ("samples.jsonl", "update")):
        write_lines(target / name, [row for row in read_lines(source / name) if row[key] <= updates])
    return target


def addresses(client):
    return {run["name"]: f"{RUNS}/{run['key']}" for run in client.get(RUNS).json()}


def numbers(cells):
    return [float(text.replace("\N{MINUS SIGN}", "-")) for text in cells.all_text_contents()]


def test_every_advantage_is_traced_to_weighted_rubrics(folder):
    with viewer("--replay", folder) as client:
        for name, address in addresses(client).items():
            lines = read_lines(folder.parent / name / "samples.jsonl")
            listed = client.get(f"{address}/groups").json()["groups"]
            assert [(g["update"], g["group"]) for g in listed] == sorted({(n["update"], n["group"]) for n in lines})
            for place in listed:
                own = [line for line in lines if (line["update"], line["group"]) == (place["update"], place["group"])]
                path = f"{address}/groups/{place['update']}/{place['group']}"
                group = client.get(path).json()
                for answer in group["answers"]:
                    steps = [own[line] for line in answer["lines"]]
                    assert sum(answer["terms"].values()) == pytest.approx(sum(step["reward"] for step in steps))
                    assert sum(answer["shares"].values()) == pytest.approx(steps[0]["advantage"], abs=1e-6)
                assert client.get(f"{path}/{len(own) - 1}").json()["messages"] == own[-1]["messages"]
                assert client.get(f"{path}/{len(own)}").status_code == 404
        assert list(addresses(client)) == ["runs/a-wrong", "runs/sweep/talk/seed-0"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32), st.booleans(), st.booleans())
def test_credit_agrees_with_the_trainers_advantages(seed, listed, normalised):
    luck = np.random.default_rng(seed)
    table = np.where(luck.random((5, 3)) < 0.2, np.nan, luck.normal(size=(5, 3)))
    weights, draws = dict(zip("abc", luck.normal(size=3), strict=True)), luck.random(5) if listed else None
    scaling = Scaling(multi_objective_aggregation="normalize_then_sum" if normalised else "sum_then_normalize")
    scorer = AnswerScorer(SimpleNamespace(weights=weights, digests={}, rubrics=None, text={}), scaling)
    [advantages] = scorer.advantages([table], [draws])
    rewards = [{name: None if np.isnan(x) else x for name, x in zip("abc", row, strict=True)} for row in table]
    found = credit(rewards, weights, draws, normalised)
    leads = np.array([answer["lead"] for answer in found])
    assert leads / np.abs(leads).max() == pytest.approx(advantages / np.abs(advantages).max())
    for answer in found:
        assert answer["cause"] in (None, (max if answer["lead"] > 0 else min)("abc", key=answer["shares"].get))


def test_a_log_is_followed_through_a_torn_line_damage_and_a_resume(folder, tmp_path):
    source = folder / "a-wrong"
    run = training_copy(source, tmp_path / "run", 0)
    (run / "samples.jsonl").unlink()
    whole = (source / "samples.jsonl").read_bytes()
    with viewer("--replay", run) as client:
        [address] = addresses(client).values()

        def seen():
            groups = client.get(f"{address}/groups").json()["groups"]
            sizes = [len(client.get(f"{address}/groups/{g['update']}/{g['group']}").json()["lines"]) for g in groups]
            return sum(sizes), client.get(address).json()["damaged_lines"]

        assert seen() == (0, {}) and client.get(address).json()["state"] == "unfinished"
        for start, end in ((0, 10), (10, len(whole) // 2), (len(whole) // 2, len(whole))):
            with (run / "samples.jsonl").open("ab") as file:
                file.write(whole[start:end])
            assert seen() == (whole[:end].count(b"\n"), {})
        lines = whole.splitlines()
        # Written anew in place, and longer, as an editor might.
        odd = [b"{broken", b"[]", b'{"update": 1}', b""]
        (run / "samples.jsonl").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*lines[:4], *odd, *lines[4:]]))
        assert seen() == (len(lines), {"samples.jsonl": 3})
        (run / "new").write_bytes(b"\n".join(lines[:4]) + b"\n")
        (run / "new").replace(run / "samples.jsonl")
        assert seen() == (4, {})
        assert client.get(f"{address}/groups", params={"update": 3, "group": 2}).json()["chosen"]["update"] == 1


def test_the_first_releases_runs_open_with_their_curves_and_weights():
    released = Path(__file__).parent / "release" / "data" / "runs"
    with viewer("--replay", released) as client:
        assert list(addresses(client)) == ["runs/grpo", "runs/ppo", "runs/sft"]
        for name, address in addresses(client).items():
            run = client.get(address, params={"metrics": "learning_rate\nnone such"}).json()
            curves = {curve["name"]: curve["points"] for chart in run["charts"] for curve in chart["curves"]}
            rows = read_lines(released.parent / name / "metrics.jsonl")
            assert {"loss", "learning_rate"} < set(curves) and any("validation/" in name for name in curves)
            assert curves == {key: [[row["step"], row[key]] for row in rows if key in row] for key in curves}
            assert client.get(f"{address}/groups").json()["total"] == 0
        weights = client.get(addresses(client)["runs/grpo"]).json()["weights"]
    changed = {each["name"]: (each["weight"], each["default"]) for each in weights if each["weight"] != each["default"]}
    assert changed == {"restless": (2, 1), "progress_reward": (3, 1), "outcome": (0.5, 2)}


def test_a_long_curve_is_sent_as_means(tmp_path):
    rows = [{"step": step, "loss": step % 2, "reward": float("nan")} for step in range(10 * MOST_POINTS)]
    write_lines(tmp_path / "metrics.jsonl", rows)
    (metrics := Metrics()).catch_up(tmp_path / "metrics.jsonl")
    [chart] = metrics.charts([])
    assert chart["curves"][0]["points"] == [[10 * stretch + 4.5, 0.5] for stretch in range(MOST_POINTS)]


def test_a_policys_run_is_listed_and_links_lead_nowhere(folder, tmp_path):
    source = folder / "a-wrong"
    assert [run["name"] for run in RunIndex([], ["oracle", str(source / "adapter")]).listing()] == ["a-wrong"]
    run = training_copy(source, tmp_path / "run", 3)
    with viewer("--replay", run) as client:
        [address] = addresses(client).values()
        assert client.get(f"{address}/groups/1/0").status_code == 200
        for name, route in (("samples.jsonl", "/groups/1/0"), ("config.yaml", "")):
            (run / name).unlink()
            (run / name).symlink_to(source / name)
            reply = client.get(address + route)
            assert reply.status_code == 404 and str(tmp_path) not in reply.text


def test_a_user_finds_the_rubric_that_paid_for_a_bad_action(chromium, url, folder):  # noqa: F811
    with checked_page(chromium) as page:
        page.goto(f"{url}/#runs")
        expect(page.locator(".weight")).to_have_text([re.compile(f"{WRONG} .*20, default 1")])
        top = page.locator(".payments tbody tr").first
        rubric, action, _, _, reversed_answers = top.locator("td").all_text_contents()
        assert rubric == WRONG and int(reversed_answers) > 0
        top.click()
        expect(page.locator(".group-picker")).to_contain_text(f"{WRONG} paid for {action}.")
        page.get_by_label("Chart").select_option(f"rewards/{WRONG}/mean")
        expect(page.locator(".chart h2").last).to_contain_text(WRONG)
        page.reload()
        expect(page.locator(".chart h2").last).to_contain_text(WRONG)
        chosen = page.locator(".group-answers [aria-pressed=true]")
        expect(chosen).to_contain_text(f"Paid by {WRONG}")
        expect(chosen.locator("code")).to_have_text(action)

        place = tuple(map(int, page.input_value("[name=group]").split("/")))
        lines = [n for n in read_lines(folder / "a-wrong" / "samples.jsonl") if (n["update"], n["group"]) == place]
        columns = list({line["completion"]: line for line in lines}.values())
        [paid] = [line for line in columns if line["action"] == action]
        assert paid["rewards"][WRONG] < 0 < paid["advantage"]
        assert numbers(page.locator(".advantage td")) == pytest.approx([n["advantage"] for n in columns], abs=0.006)
        rubrics = np.reshape(numbers(page.locator(".rubric td")), (-1, len(columns)))
        assert rubrics.sum(axis=0) == pytest.approx([line["reward"] for line in columns], abs=0.06)
        expect(page.locator(".rubric:has(mark) td").nth(columns.index(paid))).to_have_class(re.compile("gain cause"))
        assert page.locator(".turn pre").all_text_contents() == [paid["messages"][0]["content"], paid["completion"]]


def test_whole_episodes_show_as_conversations_on_a_phone(chromium, url, folder):  # noqa: F811
    line = read_lines(folder / "sweep" / "talk" / "seed-0" / "samples.jsonl")[5]
    with checked_page(chromium) as page:
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto(f"{url}/#runs")
        page.select_option("[name=run]", label="runs/sweep/talk/seed-0")
        page.get_by_role("button", name="member 1").click()
        expect(page.locator(".group-answers [aria-pressed=true]")).to_contain_text("member 1")
        page.locator(".group-steps button").last.click()
        expect(page.locator(".turn h3")).to_have_text(["system", *["user", "assistant"] * 3])
        said = [*(message["content"] for message in line["messages"]), line["completion"]]
        assert page.locator(".turn pre").all_text_contents() == said and MARKUP in said[1]
        assert page.evaluate("document.documentElement.scrollWidth") == 375 and not page.locator("main img").count()


def test_the_page_follows_a_replacement_to_its_end_and_keeps_its_place(chromium, url, folder):  # noqa: F811
    source, home = folder / "a-wrong", folder / "b-live"
    training_copy(source, home, 0)
    new = training_copy(source, home / "replacement.partial", 1)
    with checked_page(chromium, ["ERR_FAILED"]) as page:
        page.clock.install()
        page.goto(f"{url}/#runs")
        page.select_option("[name=run]", label="runs/b-live/replacement.partial")
        expect(page.locator(".run-tags").first).to_contain_text("not finished: update 1")
        page.get_by_label("Next group").click()
        expect(page.locator("[name=group]")).to_have_value("1/1")
        page.locator(".group-answers button").last.focus()

        page.route("**/api/runs?", lambda route: route.abort())
        page.clock.fast_forward(3000)
        expect(page.locator(".toolbar .note")).to_contain_text("Not up to date")
        shutil.rmtree(new)
        shutil.copytree(source, home, dirs_exist_ok=True)
        page.unroute("**/api/runs?")
        page.clock.fast_forward(3000)
        expect(page.locator(".run-tags").first).to_contain_text("finished at update 3")
        expect(page.locator("[name=update] option")).to_have_text(["1", "2", "3"])
        expect(page.locator("[name=group]")).to_have_value("1/1")
        expect(page.locator(".toolbar .note")).to_be_empty()
        expect(page.locator(".group-answers button").last).to_be_focused()
    shutil.rmtree(home)
