"""Finding a config, and applying `--set` to it."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from pyre_sim.errors import UsageError, suggest
from pyre_sim.paths import expanded
from pyre_sim.registry import spelt_one_way
from pyre_sim.user_code import anchored_target
from pyre_sim.user_files import parse_mapping, parse_yaml, read_text, validated
from rollout.output.display import say
from train.config.schema import Config

# A wheel carries the configs inside this package; a checkout has them beside it.
_FOLDERS = (Path(__file__).parents[1] / "shipped_configs", Path(__file__).parents[2] / "configs")
_WORDING = ("prompt.system", "prompt.template")
_SINGLE_VALUES = {
    key: field.default for key, field in Config.model_fields.items() if isinstance(field.default, str | int | float)
}

ConfigSource = str | Path | Mapping[str, Any]
Override = str | tuple[str, Any]
Overrides = Sequence[Override]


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


def load_config(source: ConfigSource, overrides: Overrides = ()) -> Config:
    """Each override is `key=value` as `--set` takes it, or a dotted key and its value."""
    if isinstance(source, Mapping):
        title, folder, content = "config", Path.cwd(), _tidied(_as_plain_data(source, "config"), "config")
    else:
        path = find_config(source)
        title, folder = f"config {source}", path.parent
        text = read_text(path)
        content = _tidied(parse_mapping(text, str(path)), str(path))
        named = {"model", "adapter", "algorithm"} & set(map(key_of, overrides))
        if not (content or named) and parse_yaml(text, str(path)) is None:
            raise UsageError(f"{path} holds no settings. For the defaults, write 'model: {Config().model}' in it")
    _adopt_trl_names(content, title)
    _anchor_files(content, folder)
    for override in overrides:
        _apply(content, *(_parsed(override) if isinstance(override, str) else override))
        _adopt_trl_names(content)
    for key, default in _SINGLE_VALUES.items():
        # Most often an unset variable in a template, where the default would pass for what was meant.
        if content.get(key, default) is None:
            raise UsageError(f"{title}: {key!r} is blank. Give it a value, or leave it out for {default!r}")
    _anchor_files(content, Path.cwd())
    return validated(Config, content, title)


def load_environment(base: Mapping[str, Any], given: Sequence[str]) -> dict[str, Any]:
    """`environment` settings over `base`. Each of `given` is `key=value`, or a config that has such a section."""
    content = {"environment": _as_plain_data(base, "environment")}
    for item in given:
        key, equals, text = item.partition("=")
        if equals and key.strip():
            _apply(content, f"environment.{key.strip()}", parse_yaml(text, f"--environment {key}"))
        elif Path(item).is_file():
            _apply(content, "environment", load_config(item).environment)
        else:
            raise UsageError(f"--environment takes key=value, as in max_steps=20, or a config file, not {item!r}")
    return content["environment"]


def key_of(override: Override) -> str:
    return (override.partition("=")[0] if isinstance(override, str) else override[0]).strip().lower()


def _as_plain_data(value: Any, source: str) -> Any:
    """A copy that YAML can hold: paths become strings, tuples lists, and NumPy's numbers Python's."""

    def converted(other: Any) -> Any:
        if isinstance(other, PathLike):
            return fspath(other)
        if hasattr(other, "tolist"):
            return other.tolist()
        advice = (
            ". Give functions in rewards=, and a world in world=" if callable(other) or hasattr(other, "reset") else ""
        )
        raise UsageError(f"a setting cannot hold {other!r:.80}{advice}")

    try:
        return to_jsonable_python(value, fallback=converted)
    except ValueError as error:
        raise UsageError(f"{source}: {error}") from None


def _tidied(content: Mapping[str, Any], source: str, depth: int = 2) -> dict[str, Any]:
    """Section names and their keys in lower case, without the sections that were left empty."""
    tidy: dict[str, Any] = {}
    for spelling, value in content.items():
        key = str(spelling).lower()
        if key in tidy:
            raise UsageError(f"{source}: {key!r} is given twice")
        if depth > 1 and isinstance(value, Mapping):
            tidy[key] = _tidied(value, source, depth - 1)
        elif depth == 1 or value is not None or key not in Config.model_fields or key in _SINGLE_VALUES:
            tidy[key] = value
    return tidy


def _adopt_trl_names(content: dict[str, Any], source: str | None = None) -> None:
    """Two of TRL's options are settings of ours too. Each moves to our name at once, so that an override wins."""
    trainer, prompt = content.get("trainer"), content.setdefault("prompt", {})
    if not (isinstance(trainer, dict) and isinstance(prompt, dict)):
        return
    for theirs, section, ours in (("seed", content, "seed"), ("max_completion_length", prompt, "max_tokens")):
        if theirs in trainer:
            value = trainer.pop(theirs)
            if source and section.get(ours, value) != value:
                say(f"warning: {source} gives both {ours} and trainer.{theirs}, which are one setting: using {value}")
            section[ours] = value


def _parsed(override: str) -> tuple[str, Any]:
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"--set takes key=value, as in trainer.learning_rate=1e-4, not {override!r}")
    # As YAML, wording would lose all after a '#', and '{observation}' would be a mapping.
    if key.strip().lower() in _WORDING and not re.fullmatch(r"null|\"[^\"]*\"|'[^']*'", text):
        return key, text
    return key, parse_yaml(text, f"--set {key}")


def _apply(content: dict[str, Any], key: str, value: Any) -> None:
    *sections, last = (part.lower() if depth < 2 else part for depth, part in enumerate(key.strip().split(".")))
    for section in sections:
        if content.get(section) is None:
            content[section] = {}
        content = content[section]
        if not isinstance(content, dict):
            raise UsageError(f"--set {key}: {section} is a single value, not a section")
    value = _as_plain_data(value, key)
    if not sections and isinstance(value, dict):
        earlier = content.get(last)
        value = (earlier if isinstance(earlier, dict) else {}) | _tidied(value, f"--set {key}", depth=1)
    content[last] = value


def _anchor_files(content: dict[str, Any], folder: Path) -> None:
    """Makes the files that a config names absolute, if they are in `folder`, so a run resumes from anywhere."""

    def anchored(name: str) -> str:
        path = folder / expanded(name)
        return str(path.resolve()) if name and path.exists() else name

    for key in ("scenario", "model", "adapter", "dataset"):
        if isinstance(content.get(key), str):
            content[key] = anchored(content[key])
    fork = content.get("fork")
    # A bare word is a name, even if a folder has it too.
    if isinstance(fork, dict) and "/" in str(fork.get("continuation")):
        fork["continuation"] = anchored(str(fork["continuation"]))
    if isinstance(content.get("world"), str):
        content["world"] = spelt_one_way(content["world"], folder)
    reward = content.get("reward")
    for targets in (reward.get(kind) for kind in ("custom", "text") if isinstance(reward, dict)):
        if isinstance(targets, dict):
            targets |= {name: anchored_target(at, folder) for name, at in targets.items() if isinstance(at, str)}
