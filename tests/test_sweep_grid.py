"""What a sweep makes of its arguments, before anything trains."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_rl.sweep.folder import Record, SweepFolder, variant_name
from pyre_rl.sweep.grid import Base, make_grid, split_values
from pyre_sim.errors import UsageError
from pyre_sim.user_files import parse_yaml

QUICKSTART = Base("quickstart", [])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1e-4, 3e-4", ["1e-4", "3e-4"]),
        ("[q_proj,v_proj],all-linear", ["[q_proj,v_proj]", "all-linear"]),
        ("{easy: 1, hard: 2},{hard: [1, 2]}", ["{easy: 1, hard: 2}", "{hard: [1, 2]}"]),
        ("Qwen/Qwen3-1.7B,../my model", ["Qwen/Qwen3-1.7B", "../my model"]),
        ("It's hot,Don't stop", ["It's hot", "Don't stop"]),
        ("'It''s hot, go',\"Go, \\\"now, ]\"", ["'It''s hot, go'", '"Go, \\"now, ]"']),
        ("{a: 'x}, y'},b", ["{a: 'x}, y'}", "b"]),
    ],
)
def test_values_are_split_at_the_outer_commas(text, values):
    assert split_values(text) == values


WORDS = st.text("ab ,:[]{}'\"\\", max_size=6)
VALUES = st.recursive(
    WORDS | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=5
)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(VALUES, min_size=1, max_size=3))
def test_any_values_come_back_as_they_were_written(values):
    assert [parse_yaml(text, "test") for text in split_values(",".join(map(json.dumps, values)))] == values


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text(max_size=200) | st.sampled_from(["a/M", "b/m", "..", "-1", "1", "m-v2"]), max_size=8))
def test_names_are_safe_and_distinct_in_any_letter_case(values):
    names = []
    for value in values:
        names.append(variant_name([f"model={value}"], names))
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9._+-]{0,110}", name) for name in names)


def test_a_grid_has_every_combination_for_each_seed(tmp_path):
    over = ["trainer.learning_rate=1e-4,3e-4", "model=Qwen/Qwen3-1.7B,other/qwen3-1.7b"]
    runs = SweepFolder(tmp_path).enrol(make_grid(Base("quickstart", ["trainer.seed=5"]), over, 2), Record())
    names = [f"learning_rate-{rate}-model-qwen3-1.7b{end}" for rate in ("1e-4", "3e-4") for end in ("", "-v2")]
    assert [run.name for run in runs] == [f"{name}-seed{seed}" for seed in (5, 6) for name in names]
    last = runs[-1].config
    assert (last.trainer["learning_rate"], last.model, last.seed) == (3e-4, "other/qwen3-1.7b", 6)


@pytest.mark.parametrize(("over", "seeds"), [([], [0, 1, 2]), (["seed=7,3"], [7, 3]), (["Trainer.Seed=4"], [4])])
def test_seeds_alone_make_a_sweep(over, seeds):
    grid = make_grid(QUICKSTART, over, None)
    assert ([variant.settings for variant in grid.variants], grid.seeds) == ([()], seeds)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--over lora.r", "--over takes KEY=A,B"),
        ("--over lora.r=4,", "empty value"),
        ("--over lora.target_modules=[a,b", "never closed"),
        ("--over lora.r=4,8 --over LORA.r=2", "names lora.r twice"),
        ("--over lora.r=4,8 --set lora.r=2", "both set for all runs and in --over"),
        ("--over trainer.learning_rate=1e-4,0.0001", "twice: trainer.learning_rate=1e-4 and"),
        ("--over prompt.answers=free,FREE", "same config twice"),
        ("--over fork.horizon=2,soon", "with fork.horizon=soon"),
        ("--over seed=1,2 --seeds 2", "not both"),
        ("--over seed=1,01", "seed 1 twice"),
        ("--over trainer={seed:\t1},{seed:\t2}", "holds a seed"),
        ("--set seed=4294967295 --seeds 2", "less than 4294967296"),
        ("--seed 7", "unrecognized arguments"),
        ("--over world=flood,wildfire", "one sweep for each world"),
        ("--over scenario=a.yaml,b.yaml", "one sweep for each scenario"),
        ("--set trainer.push_to_hub=true", "every run to one repository"),
        ("--over lora.r=2,4 --seeds 1000000000", "over the limit of 500"),
        ("--episodes 2000000", "over the limit"),
        ("--shard 2/2", "from 0 to n-1"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, tmp_path, arguments, complaint):
    status, _, err = cli("sweep", "quickstart", "--out", tmp_path / "sweep", *arguments.split(" "))
    assert status == 2 and complaint in err, err
    assert not any(tmp_path.iterdir())


def test_a_launcher_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "0")
    status, _, err = cli("sweep", "--out", tmp_path)
    assert status == 2 and "accelerate launch" in err and "--shard" in err


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("report.html", "mine", "not empty and holds no sweep"),
        ("sweep.json", '{"format_version": 2}', "has format version 2"),
        ("sweep.json", '{"format_version": 1, "variants": 3}', "is damaged"),
    ],
)
def test_a_folder_that_is_no_sweep_of_this_release_is_left_alone(cli, tmp_path, name, text, complaint):
    (tmp_path / name).write_text(text)
    status, _, err = cli("sweep", "--out", tmp_path)
    assert status == 2 and complaint in err
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


def test_a_sweep_knows_its_variants_by_their_configs(tmp_path):
    record = Record()

    def names(over, *overrides):
        grid = make_grid(Base("quickstart", overrides), over, 1)
        return [run.variant_name for run in SweepFolder(tmp_path).enrol(grid, record)]

    assert names([], "trainer.beta=1e-2") == ["base"]
    assert names(["trainer.beta=0.1,0.01"]) == ["beta-0.1", "base"]
    assert names(["trainer.beta=1e-1,0.01"], "trainer.report_to=wandb") == ["beta-0.1", "base"]
    for change in ("trainer.max_steps=9999", "lora.r=3"):
        with pytest.raises(UsageError, match=rf"{change.partition('=')[0]} is \d+ in the sweep but \d+ now"):
            names(["trainer.beta=0.5"], change)
