"""Reading the files that users write: text, YAML, and the typed settings inside them."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from pyre_sim.errors import UsageError, one_of, suggest

MAX_FILE_BYTES = 256 * 1024
MAX_NESTING = 16


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    if len(text.encode()) > MAX_FILE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 1024} KiB")
    return text


def parse_yaml(text: str, source: str) -> Any:
    """YAML 1.2, in which `1e-4` is a number, `no` is a word and a repeated key is an error."""
    try:
        _refuse_blow_ups(text, source)
        return YAML(typ="safe", pure=True).load(text)
    except UsageError:
        raise
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise UsageError(f"{source}{place}: not valid YAML: {getattr(error, 'problem', None) or error}") from error


def _refuse_blow_ups(text: str, source: str) -> None:
    depth, collections = 0, set()
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, CollectionStartEvent):
            depth += 1
            collections.add(event.anchor)
        depth -= isinstance(event, CollectionEndEvent)
        if depth > MAX_NESTING:
            raise UsageError(f"{source} is nested deeper than the limit of {MAX_NESTING} levels")
        # Aliases of collections let a few lines expand without bound.
        if isinstance(event, AliasEvent) and event.anchor in collections:
            raise UsageError(f"{source}, line {event.start_mark.line + 1}: an alias may stand only for a single value")


def parse_mapping(text: str, source: str) -> dict[str, Any]:
    content = parse_yaml(text, source)
    if content is not None and not isinstance(content, dict):
        raise UsageError(f"{source} must hold 'key: value' lines, not a {type(content).__name__}")
    return content or {}


def check_format(content: Mapping[str, Any], newest: int, source: object) -> None:
    if (version := content.get("format_version")) not in range(1, newest + 1):
        readable = f"1 to {newest}" if newest > 1 else "1"
        raise UsageError(f"{source} has format version {version!r:.40}; this release reads {readable}")


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """The settings in a JSON file that a release of ours wrote, without its format version."""
    try:
        content = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}") from error
    check_format(content if isinstance(content, dict) else {}, newest, path)
    return {key: value for key, value in content.items() if key != "format_version"}


class Settings(BaseModel):
    """Typed settings. Keys and named values match in any letter case; an unknown one names its nearest."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _match_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        matched = {}
        for spelling, value in given.items():
            key = str(spelling).lower()
            if key not in cls.model_fields:
                raise UsageError(f"unknown key {spelling!r}. {suggest(key, cls.model_fields)}")
            if key in matched:
                raise UsageError(f"{key!r} is given twice")
            kind = cls.model_fields[key].annotation
            if isinstance(value, bool) and kind in (int, float):
                raise UsageError(f"{key} must be a number, not {value}")
            named = get_origin(kind) is Literal and all(isinstance(name, str) for name in get_args(kind))
            matched[key] = one_of(value, get_args(kind), key) if named else value
        return matched


SettingsT = TypeVar("SettingsT", bound=Settings)


def validated(kind: type[SettingsT], given: Mapping[str, Any], source: str) -> SettingsT:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise UsageError(f"{source}: {'; '.join(_describe(problem) for problem in error.errors())}") from None


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key}: {problem['msg'].lower()}, not {problem['input']!r:.80}"


def differences(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each dotted key whose value differs, with both values."""
    for key in {**old, **new}:
        if isinstance(old.get(key), Mapping) and isinstance(new.get(key), Mapping):
            yield from differences(old[key], new[key], f"{prefix}{key}.")
        elif old.get(key) != new.get(key):
            yield f"{prefix}{key}", old.get(key), new.get(key)
