"""Reading the data, and comparing what is made now with it."""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML
from safetensors.numpy import load_file

from release.recipes import PLACEHOLDER

DATA = Path(__file__).with_name("data")
TEXT_SUFFIXES = (".json", ".jsonl", ".yaml", ".md")

ROUNDING = 1e-4
"""Of a float32 model's figures, between CPUs."""
INTERVAL = 5e-3
"""The release approximated Student's t."""


def replace_text(folder, old, new):
    for path in folder.rglob("*"):
        if path.suffix in TEXT_SUFFIXES and old.encode() in (content := path.read_bytes()):
            path.write_bytes(content.replace(old.encode(), new.encode()))


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A copy to work in, as the working folder."""
    copy = shutil.copytree(DATA, tmp_path.resolve() / "data")
    replace_text(copy, PLACEHOLDER, str(copy))
    monkeypatch.chdir(copy)
    return copy


@pytest.fixture
def succeed(cli):
    """Runs `pyre-rl`, and gives its standard output."""

    def run(*arguments):
        status, out, err = cli(*arguments)
        assert status == 0, err
        return out

    return run


def read(path):
    text = Path(path).read_text(encoding="utf-8")
    if str(path).endswith(".yaml"):
        return YAML(typ="safe").load(text)
    return json_lines(text) if str(path).endswith(".jsonl") else json.loads(text)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def dataset_rows(folder):
    return [row for part in sorted(Path(folder).glob("data/*.parquet")) for row in pq.read_table(part).to_pylist()]


def prompt_digest(rows):
    return sha256(json.dumps([[row["system"], row["prompt"], row["completion"]] for row in rows]).encode()).hexdigest()


def weights_file(run):
    [path] = [*Path(run).glob("adapter/*.safetensors"), *Path(run).glob("policy/*.safetensors")]
    return path


def assert_holds(new, old, where="", tolerance=ROUNDING):
    """All that `old` has is in `new`, but for rounding and timings. `new` may have more keys."""
    if isinstance(old, dict):
        assert isinstance(new, dict), where
        for key, value in old.items():
            assert key in new, f"{where} has lost {key}"
            if not key.startswith("time/"):
                assert_holds(new[key], value, f"{where}/{key}", INTERVAL if key.endswith("ci95") else tolerance)
    elif isinstance(old, list):
        assert isinstance(new, list) and len(new) == len(old), f"{where} is {new!r:.200}, and had {len(old)} items"
        for index, value in enumerate(old):
            assert_holds(new[index], value, f"{where}/{index}", tolerance)
    elif isinstance(old, float):
        assert new == pytest.approx(old, rel=tolerance, abs=tolerance / 10 if tolerance < INTERVAL else tolerance), (
            f"{where} is {new!r}, and was {old!r}"
        )
    else:
        assert new == old, f"{where} is {new!r}, and was {old!r}"


def assert_same_training(run, expected):
    """The metrics of every update, and the final weights."""
    assert_holds(read(Path(run) / "metrics.jsonl"), read(Path(expected) / "metrics.jsonl"), "metrics")
    new, old = load_file(weights_file(run)), load_file(weights_file(expected))
    assert new.keys() == old.keys()
    for name in old:
        # A hundredth of what one update can move a weight by.
        np.testing.assert_allclose(new[name], old[name], rtol=0, atol=1e-4, err_msg=name)


def assert_same_settings(run, expected):
    """Imitation plays no forks and has no curriculum or guards, so those sections are no part of its meaning."""
    unused = ("fork", "curriculum", "guard") if expected["algorithm"] == "sft" else ()
    assert_holds(read(Path(run) / "config.yaml"), {key: expected[key] for key in expected if key not in unused})
