"""One writer at a time, and what a failed write says."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from pyre_sim.errors import RunError, UsageError
from rollout.output import durable

HOLDER = """
import sys, pathlib
from rollout.output.durable import claimed
with claimed(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_claim_is_refused_under_any_spelling_until_its_holder_is_killed(tmp_path):
    target = tmp_path / "out [1].jsonl"
    (tmp_path / "link").symlink_to(tmp_path)
    with subprocess.Popen([sys.executable, "-c", HOLDER, target], stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        for spelling in (target, tmp_path / "link" / target.name):
            with (
                pytest.raises(UsageError, match=r"another process is writing to .*out \[1\]"),
                durable.claimed(spelling),
            ):
                pass
        holder.kill()
    with durable.claimed(target):
        target.write_text("mine")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", target.name]


def test_a_claim_that_writes_nothing_leaves_nothing(tmp_path):
    with durable.claimed(tmp_path / "a" / "b" / "out"):
        assert (tmp_path / "a" / "b").is_dir()
    assert not list(tmp_path.iterdir())


def test_claims_that_race_never_overlap(tmp_path):
    def claim(_):
        with suppress(UsageError), durable.claimed(tmp_path / "out"):
            # Raises FileExistsError if another is in here.
            (tmp_path / "out").mkdir()
            (tmp_path / "out").rmdir()
            return True

    with ThreadPoolExecutor(4) as pool:
        assert any(list(pool.map(claim, range(400))))


@pytest.mark.parametrize(
    ("error", "full"),
    [
        (OSError(28, "No space left on device"), True),
        (ValueError("I/O error: No space left on device (os error 28)"), True),
        (PermissionError(13, "Permission denied"), False),
        (TypeError("not JSON serializable"), False),
    ],
)
def test_only_a_full_disk_is_called_one(tmp_path, error, full):
    with pytest.raises(RunError) as raised, durable.writing(tmp_path):
        raise error
    assert ("Is the disk full?" in str(raised.value)) == full
