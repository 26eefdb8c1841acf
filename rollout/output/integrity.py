"""Telling whether the files in a folder of weights are still the ones that were written."""

import json
from collections.abc import Iterable, Mapping
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from safetensors import safe_open

from pyre_sim.errors import UsageError
from pyre_sim.user_files import check_format

MANIFEST_FILE = "manifest.json"
FORMAT_VERSION = 1

Digests = Mapping[str, Mapping[str, Any]]
"""Each file's `bytes` and `sha256`, by its path within the folder."""


class Damaged(Exception):
    """Its message names the file, and what is wrong with it."""


def _digest(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return {"bytes": path.stat().st_size, "sha256": file_digest(file, "sha256").hexdigest()}


def digests_of(folder: Path) -> Digests:
    return {path.relative_to(folder).as_posix(): _digest(path) for path in sorted(folder.rglob("*")) if path.is_file()}


def check_digests(folder: Path, digests: Digests) -> None:
    _check_present(folder, digests)
    for name, written in digests.items():
        try:
            found = _digest(folder / name)
        except OSError as error:
            raise Damaged(f"{name} cannot be read: {error.strerror}") from error
        if found["bytes"] != written.get("bytes"):
            raise Damaged(f"{name} has {found['bytes']} bytes, not {written.get('bytes')}")
        if found != written:
            raise Damaged(f"{name} does not have the contents that were written")


def _checksum(content: Mapping[str, Any]) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write_manifest(folder: Path) -> None:
    content = {"format_version": FORMAT_VERSION, "files": digests_of(folder)}
    # With a checksum of its own, so that damage to it is not blamed on a file that it lists.
    (folder / MANIFEST_FILE).write_text(json.dumps(content | {"sha256": _checksum(content)}, indent=1))


def _manifest(folder: Path) -> Digests:
    _check_present(folder, [MANIFEST_FILE])
    _check_form(folder / MANIFEST_FILE)
    content = json.loads((folder / MANIFEST_FILE).read_bytes())
    if not isinstance(content, dict) or content.pop("sha256", None) != _checksum(content):
        raise Damaged(f"{MANIFEST_FILE} does not have the contents that were written")
    check_format(content, FORMAT_VERSION, folder / MANIFEST_FILE)
    return content["files"]


def check_manifest(folder: Path) -> None:
    check_digests(folder, _manifest(folder))


def check_checkpoint_as_policy(folder: Path) -> None:
    """Refuses a run's checkpoint whose weights have changed. Any other folder passes."""
    if folder.parent.name == "checkpoints" and (folder / MANIFEST_FILE).exists():
        try:
            weights = {name: digest for name, digest in _manifest(folder).items() if name.endswith(".safetensors")}
            check_digests(folder, weights)
        except Damaged as error:
            raise UsageError(f"the checkpoint {folder} is damaged: {error}. Name an earlier one") from error


def check_forms(folder: Path, needed: Iterable[str]) -> None:
    """All that can be told without digests. It misses changed numbers in safetensors and JSON."""
    _check_present(folder, needed)
    for path in sorted(folder.iterdir()):
        # Such as the ._name files that macOS leaves beside those it copies.
        if not path.name.startswith("."):
            _check_form(path)


def _check_present(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if not (folder / name).is_file():
            raise Damaged(f"{name} is missing")


def _check_form(path: Path) -> None:
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            with safe_open(path, "numpy"):
                pass
        elif path.suffix in (".pt", ".pth", ".bin"):
            # Torch writes zip files, whose members have checksums that it does not check itself.
            with ZipFile(path) as archive:
                if member := archive.testzip():
                    raise ValueError(f"{member} fails its checksum")
    # Each reader has many errors for bytes that it does not expect.
    except Exception as error:
        raise Damaged(f"{path.name} cannot be read: {error}") from error
