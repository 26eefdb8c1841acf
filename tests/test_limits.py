"""Sizes past a stated limit are refused before any work, and those below it cost bounded memory."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numba.core import caching

import pyre_rl
from pyre_sim import UsageError, compiled, limits, load_world
from pyre_sim.pyre.world import PyreEpisodes
from reward import Scorer
from rollout import forks, load_policy
from rollout.forks import ForkSettings, fork_returns
from train.config.loading import load_config


@pytest.fixture
def large_map(tmp_path):
    rows = ["#" * 64, "#@" + "." * 61 + "#", *["#" + "." * 62 + "#"] * 60, "#*" + "." * 60 + "E#", "#" * 64]
    path = tmp_path / "large.yaml"
    path.write_text("map: |\n" + "".join(f"  {row}\n" for row in rows))
    return path


@pytest.mark.parametrize("count", [limits.MAX_EPISODES + 1, 10**9, 10**30])
@pytest.mark.parametrize(
    "command", ["eval --policy wait", "compare wait random --out {folder}/report.html", "probe --policy explorer"]
)
def test_too_many_episodes_are_refused(cli, tmp_path, command, count):
    status, _, errors = cli(*command.format(folder=tmp_path).split(), "--episodes", count)
    assert status == 2
    assert "limit of 1,000,000" in errors
    assert not list(tmp_path.iterdir())


def test_python_and_configs_have_the_same_limit():
    with pytest.raises(UsageError, match="limit of 1,000,000"):
        pyre_rl.evaluate("pyre", "never loaded", "easy", episodes=10**9)
    for key in ("evaluation.episodes", "evaluation.validation_episodes"):
        with pytest.raises(UsageError, match=f"{key}.* 1000000,"):
            load_config("quickstart", [f"{key}=1000001"])


@pytest.mark.parametrize("name", ["pyre", "wildfire", "rescue", "flood", "epidemic"])
def test_a_batch_is_refused_before_it_is_allocated(name):
    world = load_world(name)
    with pytest.raises(UsageError, match="side by side are over the limit"):
        world.reset(range(10**10), world.difficulties[0])


def test_a_large_map_allows_a_smaller_batch(large_map):
    with pytest.raises(UsageError, match="side by side are over the limit"):
        load_world("pyre", large_map).reset(range(limits.MAX_ENVS), "large")


def test_too_many_vector_environments_are_refused():
    with pytest.raises(UsageError, match="limit of 65,536"):
        gymnasium.make_vec("Pyre-v0", num_envs=10**9)


def test_many_futures_of_a_large_map_are_refused(cli, large_map, tmp_path):
    command = ["rollout", "--policy", "explorer", "--format", "groups", "--scenario", large_map, "--futures", 256]
    status, _, errors = cli(*command, "--out", tmp_path / "set")
    assert status == 2
    assert re.search("256 futures.*limit of 64", errors)
    assert not (tmp_path / "set").exists()


@pytest.mark.parametrize("continuation", ["explorer", "random"])
def test_forks_played_in_turns_give_the_same_returns(monkeypatch, continuation):
    world = load_world("pyre")
    episodes = world.reset(range(5), "hard")
    views = episodes.views(np.arange(5), "brief", "none")
    pairs = [(row, choice.action) for row, view in enumerate(views) for choice in view.choices] * 2
    rows, actions = np.array(pairs).T
    arguments = episodes, rows, actions, load_policy(continuation, world), Scorer(world), ForkSettings(futures=3)
    together, steps = fork_returns(*arguments)

    sizes, fork = [], PyreEpisodes.fork
    monkeypatch.setattr(PyreEpisodes, "fork", lambda *a, **k: sizes.append(len(a[1])) or fork(*a, **k))
    monkeypatch.setattr(forks, "FORK_BYTES_AT_ONCE", 13 * episodes.bytes_each)
    in_turns, steps_in_turns = fork_returns(*arguments)
    assert max(sizes) == 12
    assert steps == steps_in_turns
    assert np.array_equal(together, in_turns)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "holds no settings"),
        ("\ufeff# a comment\r\n\r\n", "holds no settings"),
        ("model:\nseed: 1", "'model' is blank"),
        ("model: ' '", "model: is blank"),
        ("Seed:", "'seed' is blank"),
        ("world: ~", "'world' is blank"),
    ],
)
def test_a_blank_is_not_taken_for_the_default(tmp_path, text, complaint):
    (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match=complaint):
        load_config(tmp_path / "config.yaml")


def test_a_blank_section_or_optional_setting_is_left_out(tmp_path):
    (tmp_path / "config.yaml").write_text("adapter:\ntrainer:\nseed: 3")
    assert load_config(tmp_path / "config.yaml") == load_config({"seed": 3})


@pytest.mark.parametrize("text", ["", "model:"])
def test_an_override_can_fill_a_blank(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    assert load_config(tmp_path / "config.yaml", ["model=some/model"]).model == "some/model"


def test_kernels_run_where_nothing_is_writable(monkeypatch, capsys):
    def read_only(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    compiled._warn_of_no_cache.cache_clear()

    def double(number):
        return 2 * number

    assert [compiled.kernel(double)(number) for number in (1, 2)] == [2, 4]
    assert capsys.readouterr().err.count("NUMBA_CACHE_DIR") == 1


def test_the_docs_state_each_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text()
    for name, limit in vars(limits).items():
        assert not name.startswith("MAX_") or re.search(rf"\| {limit:,}\b|, or {limit:,}\b", page), name
