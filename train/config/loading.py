"""Finding a config, and applying `--set` to it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pyre_sim.errors import UsageError, suggest
from pyre_sim.user_files import parse_mapping, parse_yaml, read_text, validated
from train.config.schema import Config

# A wheel carries the configs inside this package; a checkout has them beside it.
_FOLDERS = (Path(__file__).parents[1] / "shipped_configs", Path(__file__).parents[2] / "configs")


def shipped_configs() -> dict[str, Path]:
    folder = next(folder for folder in _FOLDERS if folder.is_dir())
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find_config(name: str | Path) -> Path:
    shipped = shipped_configs()
    if Path(name).is_file():
        return Path(name)
    if str(name).lower() in shipped:
        return shipped[str(name).lower()]
    raise UsageError(f"{name} is neither a file nor a shipped config. {suggest(Path(name).stem, shipped)}")


def load_config(name: str | Path, overrides: Sequence[str] = ()) -> Config:
    path = find_config(name)
    content = _tidied(parse_mapping(read_text(path), str(path)), str(path))
    _anchor_files(content, path.parent)
    for override in overrides:
        _apply(content, override)
    _anchor_files(content, Path.cwd())
    return validated(Config, content, f"config {name}")


def _tidied(content: Mapping[str, Any], source: str, depth: int = 2) -> dict[str, Any]:
    """Section names and their keys in lower case, without the sections that were left empty."""
    tidy: dict[str, Any] = {}
    for spelling, value in content.items():
        key = str(spelling).lower()
        if key in tidy:
            raise UsageError(f"{source}: {key!r} is given twice")
        if depth > 1 and isinstance(value, Mapping):
            tidy[key] = _tidied(value, source, depth - 1)
        elif depth == 1 or value is not None or key not in Config.model_fields:
            tidy[key] = value
    return tidy


def _apply(content: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"--set takes key=value, as in trainer.learning_rate=1e-4, not {override!r}")
    *sections, last = (part.lower() if depth < 2 else part for depth, part in enumerate(key.strip().split(".")))
    for section in sections:
        if content.get(section) is None:
            content[section] = {}
        content = content[section]
        if not isinstance(content, dict):
            raise UsageError(f"--set {key}: {section} is a single value, not a section")
    value = parse_yaml(text, f"--set {key}")
    if not sections and isinstance(value, dict) and isinstance(content.get(last), dict):
        value = content[last] | value
    content[last] = value


def _anchor_files(content: dict[str, Any], folder: Path) -> None:
    """Makes the files that a config names absolute, if they are in `folder`, so a run resumes from anywhere."""

    def anchored(name: str) -> str:
        path = folder / Path(name).expanduser()
        return str(path.resolve()) if name and path.exists() else name

    for key in ("scenario", "model", "adapter", "dataset"):
        if isinstance(content.get(key), str):
            content[key] = anchored(content[key])
    reward = content.get("reward")
    custom = reward.get("custom") if isinstance(reward, dict) else None
    for name, target in custom.items() if isinstance(custom, dict) else ():
        source, _, function = str(target).rpartition(":")
        if source.endswith(".py"):
            reward["custom"][name] = f"{anchored(source)}:{function}"  # type: ignore[index]
