"""Replay: two files side by side, and the episodes on which they disagree."""

import re
from collections import Counter
from pathlib import Path

import pytest
from browser import COARSE, checked_page, chromium  # noqa: F401
from playwright.sync_api import expect
from served import served_here
from test_viewer_routes import SAVED, viewer
from viewer_files import read_lines, run, write_lines

LOCK = f"{Path(__file__).parent / 'own' / 'lock.py'}:Lock"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs") / "saved"
    folder.mkdir()
    for name, policy in (("a", "explorer"), ("b", "oracle")):
        run("eval", "--policy", policy, "--difficulty", "hard", "--episodes", 12, "--save", folder / f"{name}.jsonl")
    # In another order, and without one of the episodes.
    write_lines(folder / "b.jsonl", read_lines(folder / "b.jsonl")[-2::-1])
    run("eval", "--policy", "random", "--world", LOCK, "--episodes", 2, "--save", folder / "lock.jsonl")
    run("rollout", "--policy", "explorer", "--episodes", 1, "--format", "groups", "--out", folder / "groups")
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with served_here("--replay", folder) as url:
        yield url


@pytest.fixture
def page(chromium, url):  # noqa: F811
    with checked_page(chromium, ["ERR_FAILED"], reduced_motion="reduce", **COARSE) as page:
        page.goto(f"{url}/#replay")
        page.wait_for_selector(".gauge")
        yield page


def outcomes(folder, first, second):
    """By seed, in the first file's order."""
    here, there = (
        {each["seed"]: "won" if each["ending"] == "success" else "lost" for each in read_lines(folder / name)}
        for name in (first, second)
    )
    return {seed: f"{result}-{there[seed]}" if seed in there else "unpaired" for seed, result in here.items()}


def expect_seeds(page, *seeds):
    expect(page.locator(".title")).to_contain_text([f"seed {seed}" for seed in seeds])
    expect(page.locator(".panel")).to_have_count(len(seeds))


@pytest.mark.parametrize(("first", "second", "lopsided"), [("a", "b", "lost-won"), ("b", "a", "won-lost")])
def test_episodes_are_listed_and_counted_by_their_two_results(folder, first, second, lopsided):
    expected = outcomes(folder, f"{first}.jsonl", f"{second}.jsonl")
    counts = Counter(expected.values())
    assert counts[lopsided] > 1
    with viewer("--replay", folder) as client:
        keys = {Path(file["name"]).stem: file["key"] for file in client.get(SAVED).json()}
        for outcome in ("won-lost", "lost-won", "won-won", "lost-lost", "unpaired"):
            found = client.get(f"{SAVED}/{keys[first]}", params={"beside": keys[second], "outcome": outcome}).json()
            assert [e["seed"] for e in found["episodes"]] == [seed for seed in expected if expected[seed] == outcome]
            assert all(outcome == "unpaired" or e["beside"]["seed"] == e["seed"] for e in found["episodes"])
            assert found["outcomes"] == {**counts, "disagree": counts["won-lost"] + counts["lost-won"]}


def test_files_of_one_name_are_told_apart(folder, tmp_path):
    files = [tmp_path / name / "saved" / "after.jsonl" for name in ("x", "y")]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_bytes((folder / "a.jsonl").read_bytes())
    for paths in (files, [file.parent for file in files]):
        with viewer("--replay", paths[0], "--replay", paths[1]) as client:
            assert [file["name"] for file in client.get(SAVED).json()] == ["x/saved/after.jsonl", "y/saved/after.jsonl"]


def test_disagreements_are_stepped_through_in_pairs(page, folder):
    found = outcomes(folder, "a.jsonl", "b.jsonl")
    seeds = [seed for seed, outcome in found.items() if outcome in ("won-lost", "lost-won")]
    page.select_option("[name=beside]", label="saved/b.jsonl")
    expect(page.locator(".outcomes")).to_contain_text(f"They disagree: {len(seeds)}.")
    page.select_option("[name=outcome]", "disagree")
    expect(page.locator("[name=episode] option")).to_have_count(len(seeds))
    expect_seeds(page, seeds[0], seeds[0])

    page.route(f"**/saved/{page.input_value('[name=beside]')}/*", lambda route: route.abort(), times=1)
    page.get_by_label("Next episode").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect_seeds(page, seeds[1])
    page.keyboard.press("[")
    expect_seeds(page, seeds[0], seeds[0])

    page.get_by_label("Step", exact=True).fill("2")
    expect(page).to_have_url(re.compile("step=2"))
    page.reload()
    expect(page.locator("output")).to_have_text(re.compile("^2 /"))
    expect(page.locator("[name=outcome]")).to_have_value("disagree")
    expect_seeds(page, seeds[0], seeds[0])

    page.select_option("[name=beside_ending]", "success")
    won = [seed for seed in seeds if found[seed] == "lost-won"]
    expect(page.locator("[name=episode] option")).to_have_count(len(won))
    expect_seeds(page, won[0], won[0])


def test_a_replaced_file_is_listed_anew_and_a_text_environment_is_a_conversation(page, folder):
    episodes = read_lines(folder / "a.jsonl")
    write_lines(folder / "a.jsonl", episodes[5:8])
    page.get_by_label("Next episode").click()
    expect(page.locator("[name=episode] option")).to_have_count(3)
    expect_seeds(page, episodes[6]["seed"])
    write_lines(folder / "a.jsonl", episodes)

    page.select_option("[name=file]", label="saved/lock.jsonl (lock)")
    episode = read_lines(folder / "lock.jsonl")[0]
    expect(page.locator(".turn[data-role=user] pre")).to_have_text(episode["observations"])
    expect(page.locator(".turn[data-role=assistant] > pre")).to_have_text([step["action"] for step in episode["steps"]])


def test_forks_show_their_last_column_and_keep_their_scroll(page):
    page.select_option("[name=file]", label="saved/groups")
    table, last = page.locator(".forks .scroll"), page.locator(".forks thead th").last
    page.select_option("[name=beside]", label="saved/groups")
    expect(table).to_have_count(2)
    assert table.first.evaluate("table => table.scrollWidth <= table.clientWidth")
    page.select_option("[name=beside]", "")
    expect(table).to_have_count(1)
    page.set_viewport_size({"width": 375, "height": 700})
    table.evaluate("table => new Promise(done => { table.onscrollend = done; table.scrollLeft = 9999; })")
    page.keyboard.press("ArrowRight")
    expect(page.locator("output")).to_have_text(re.compile("^1 /"))
    box = last.bounding_box()
    assert table.evaluate("table => table.scrollLeft") > 0 and box["x"] + box["width"] <= 375
