"""The release's datasets, episodes and runs are still finished, reused, pushed and replayed. See release/README.md."""

import re
import shutil
from pathlib import Path

import pytest
import requests
from datasets import load_dataset
from release import recipes, stored
from release.stored import DATA, assert_holds, dataset_rows, read
from served import served_here

data, succeed = stored.data, stored.succeed

UPLOADS = read(DATA / "expected/uploads.json")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_no_stored_file_names_the_machine_that_made_it():
    files = [path for path in DATA.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert files
    assert not [path for path in files if re.search(rb"/(work|tmp|root|home|Users)/", path.read_bytes())]


@pytest.mark.parametrize("name", recipes.DATASETS)
def test_the_same_command_finishes_a_dataset_with_the_same_rows(data, succeed, name):
    folder = Path("datasets", name)
    kept, removed = sorted(folder.glob("data/*.parquet"))
    removed.unlink()
    succeed("rollout", *recipes.DATASETS[name].split(), "--out", folder)
    assert kept.read_bytes() == (DATA / kept).read_bytes()
    assert_holds(dataset_rows(folder), rows := dataset_rows(DATA / folder))
    # The old part and the new one must load as one table.
    assert len(load_dataset(str(folder), split="train", cache_dir="cache")) == len(rows)


@pytest.mark.parametrize("folder", UPLOADS)
def test_a_push_would_upload_all_that_it_did(data, succeed, folder):
    listing = succeed("push", folder, "--repo-id", "you/held", "--dry-run")
    assert UPLOADS[folder]
    assert [name for name in UPLOADS[folder] if name not in listing] == []


@pytest.mark.parametrize("name", recipes.COMPARISONS)
def test_a_comparison_reuses_the_kept_episodes_and_gives_the_same_report(data, succeed, name):
    before, expected = contents(f"kept/{name}"), read(f"reports/{name}.json")
    report = f"reports/{name}.html"
    succeed("compare", *recipes.COMPARISONS[name].split(), "--keep", f"kept/{name}", "--out", report, "--overwrite")
    del expected["version"]
    for policy in expected["policies"]:
        policy["reused_episodes"] = expected["episodes"] * len(expected["difficulties"])
    assert_holds(read(f"reports/{name}.json"), expected)
    assert contents(f"kept/{name}") == before


def test_a_comparison_reuses_the_episodes_that_eval_saved(data, succeed):
    policies = ["runs/grpo", "runs/ppo", "adapters/narrative-reasoning"]
    Path("saved").mkdir()
    for policy in policies:
        shutil.copy(f"episodes/{Path(policy).name}.jsonl", "saved")
    options = ["--scenario", "inputs/room.yaml", "--episodes", 2, *recipes.FLOAT32.split()]
    succeed("compare", *policies, *options, "--keep", "saved", "--out", "new.html")
    assert [policy["reused_episodes"] for policy in read("new.json")["policies"]] == [2, 2, 2]


def first_episode(name):
    """Its stored steps, from a file of episodes or a dataset."""
    if name.endswith(".jsonl"):
        return read(name)[0]["steps"]
    rows = dataset_rows(name)
    return [row for row in rows if row["episode"] == rows[0]["episode"]]


@pytest.mark.parametrize("world", ["pyre", "flood", "epidemic"])
def test_the_viewer_replays_what_was_saved(data, world):
    files = [str(path) for path in (*Path("episodes").iterdir(), *Path("kept").glob("*/*"))]
    jobs = {f"datasets/{name}": read(f"datasets/{name}/job.json") for name in recipes.DATASETS}
    names = [name for name in files if read(name)[0]["world"] == world]
    names += [name for name, job in jobs.items() if job["world"] == world and job["format"] in ("steps", "groups")]
    assert names
    with served_here("--world", world, "--replay", "episodes", "--replay", "kept", "--replay", "datasets") as url:

        def get(*route):
            reply = requests.get("/".join([url, "viewer/api/saved", *route]), timeout=60)
            assert reply.ok, reply.text
            return reply.json()

        keys = {entry["name"]: entry["key"] for entry in get()}
        for name in names:
            steps, replay = first_episode(name), get(keys[name], "0")
            assert get(keys[name])["episodes"][0]["steps"] == len(steps) == len(replay["frames"]) - 1, name
            # A note would say that the ending or the rewards now come out otherwise.
            assert replay["notes"] == [], name
            for move, step in zip(replay["moves"], steps, strict=True):
                assert move["action"] == (step["actions"][0] if "actions" in step else step["action"]), name
                assert not step.get("prompt") or step["prompt"] in texts_in(move["decision"]), name


def texts_in(content):
    if isinstance(content, dict | list):
        return [
            text for part in (content.values() if isinstance(content, dict) else content) for text in texts_in(part)
        ]
    return [content]
