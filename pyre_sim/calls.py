"""Finding the call, or JSON object, that an answer ends on."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

LONGEST_CALL = 2000
WORDS = ("*",)
"""The signature of a verb whose arguments are plain words, which need no valid syntax to be understood."""
_VERB_KEYS = ("action", "action_type")
# Each pattern stops at the next bracket that it cannot hold, so a search is linear in the text.
_CALL = r"\b(?:{verbs})(?:\((?:[^()]++|\([^()]*+\))*+\)|[ \t]{{0,4}}\((?:[^()]*+\)|[^()\s]*+))"
_KEY = r"""\b(?:{keys})["']?\s{{0,8}}:(?!\s{{0,8}}(?:{verbs})\()"""
_ASIDE = re.compile(r"\w+[ \t]+\([a-z]+(?: [a-z]+)+\)")
_OBJECT_START = re.compile(r"\{[^{}:]*+:")
_UNCLOSED_OBJECT = re.compile(r"""\{\s*+(?:["']|\w++\s*+:)(?:.++|\n\s*+["']|\n++[ \t])*+""")
_ARGUMENT = re.compile(
    r"""\s*+(?:["']?(?P<name>\w++)["']?\s*+[:=]=?[\s\[]*+)?+(?P<value>"[^"]*+"|'[^']*+'|[^,"'{}()\[\]:=\n]*+)"""
)
_JSON_WORDS = {"null": None, "true": True, "false": False}


class Call(NamedTuple):
    verb: str
    arguments: dict[Any, Any]


def read_call(text: str, signatures: Mapping[str, Sequence[str]]) -> Call | None:
    """The last call or object, in lower case. If it is malformed, an earlier one does not stand in for it.

    `signatures` names each verb's parameters. An object gives its verb under `action` or `action_type`, and may leave
    it out if only one verb has parameters. Arguments that are null are dropped; the caller checks the others.
    A call of an unknown verb is prose, and so is an object with none of these keys.

    If the verbs take `WORDS`, each argument comes back as a list of words, under its name or else its position.
    """
    attempt = _last_attempt(text.lower(), signatures)
    if WORDS in signatures.values():
        return _read_words(attempt, signatures)
    if not 0 < len(attempt) <= LONGEST_CALL:
        return None
    try:
        verb, arguments = _read(attempt, signatures)
        parameters = signatures[verb]
    except (SyntaxError, ValueError, TypeError, KeyError, OverflowError, RecursionError, MemoryError):
        return None
    given = {name: value for name, value in arguments.items() if value is not None}
    return Call(verb, given) if given.keys() <= set(parameters) else None


def _last_attempt(text: str, signatures: Mapping[str, Sequence[str]]) -> str:
    verbs = "|".join(map(re.escape, signatures))
    keys = "|".join(map(re.escape, set(_VERB_KEYS).union(*signatures.values()) - set(WORDS)))
    calls, key = re.compile(_CALL.format(verbs=verbs)), re.compile(_KEY.format(keys=keys, verbs=verbs))
    objects = [span for span in _outermost_objects(text) if key.search(text, *span)] if key.search(text) else []
    # Whatever stands inside an object, such as a call in its reason, is not an attempt of its own.
    start, end = objects[-1] if objects else (0, 0)
    attempts = objects + [found.span() for found in calls.finditer(text) if found.start() < start]
    attempts += [found.span() for found in calls.finditer(text, end)]
    # "A good move (north is clear)" is an attempt only if there is no other.
    attempts = [span for span in attempts if not _ASIDE.fullmatch(text, *span)] or attempts
    return text[slice(*max(attempts, key=lambda span: (span[1], -span[0]), default=(0, 0)))]


def _outermost_objects(text: str) -> Iterator[tuple[int, int]]:
    """One that never closes runs on through indented or quoted lines, for at most LONGEST_CALL characters."""
    opened, ends, reached = [], {}, 0
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            opened.append(brace.start())
            ends[brace.start()] = 0
        elif opened:
            ends[opened.pop()] = brace.end()
    for start, end in ends.items():
        if start >= reached and (found := (_OBJECT_START if end else _UNCLOSED_OBJECT).match(text, start)):
            reached = end or found.end()
            yield start, end or min(reached, start + LONGEST_CALL)


def _read_words(attempt: str, signatures: Mapping[str, Sequence[str]]) -> Call | None:
    is_object = attempt.startswith("{")
    verb, _, inside = ("", "", attempt) if is_object else attempt.partition("(")
    whole = attempt.endswith("}" if is_object else ")")
    arguments: dict[str | int, list[str]] = {}
    for position, (name, value) in enumerate(_ARGUMENT.findall(inside.replace("!=", "= not "))):
        words = [word for word in re.findall(r"\w+", value) if word not in ("null", "none")]
        if name in _VERB_KEYS and words and not verb:
            # In {"action": "move(north)", "why": "it is cl..., the call is whole though the object is not.
            verb, name, whole = words.pop(0), "", whole or ")" in value
        if words:
            arguments[name or position] = arguments.get(name, []) + words
    return Call(verb.strip(), arguments) if whole and verb.strip() in signatures else None


def _read(attempt: str, signatures: Mapping[str, Sequence[str]]) -> Call:
    with warnings.catch_warnings(action="ignore"):
        # The verb may be one of Python's keywords.
        node = ast.parse(attempt if attempt[0] == "{" else "_" + attempt, mode="eval").body
    return _from_call(node, signatures) if isinstance(node, ast.Call) else _from_object(_value(node), signatures)


def _from_call(node: ast.Call, signatures: Mapping[str, Sequence[str]]) -> Call:
    verb = _value(node.func)[1:]
    unnamed = zip(signatures[verb][: len(node.args)], node.args, strict=True)
    return Call(verb, _mapping([*unnamed, *((keyword.arg, keyword.value) for keyword in node.keywords)]))


def _from_object(fields: Any, signatures: Mapping[str, Sequence[str]]) -> Call:
    if not isinstance(fields, dict):
        raise ValueError("not an object")
    # Models explain themselves inside the object.
    fields = {key: value for key, value in fields.items() if key not in ("reason", "reasoning", "thought")}
    named = [fields.pop(key) for key in _VERB_KEYS if key in fields]
    [verb] = named or [name for name, parameters in signatures.items() if parameters]
    # {"action": {...}} and {"action": "wait()"} only wrap an action.
    if isinstance(verb, dict) and not fields:
        return _from_object(verb, signatures)
    if str(verb).endswith(")") and not fields:
        return _read(str(verb), signatures)
    return Call(str(verb), fields)


def _mapping(pairs: Iterable[tuple[Any, ast.expr]]) -> dict[Any, Any]:
    listed = [(key, _value(node)) for key, node in pairs]
    if len(dict(listed)) < len(listed):
        raise ValueError("a key is given twice")
    return dict(listed)


def _value(node: Any) -> Any:
    if isinstance(node, ast.Name):
        return _JSON_WORDS.get(node.id, node.id)
    if isinstance(node, ast.Dict):
        return _mapping(zip(map(_value, node.keys), node.values, strict=True))
    return ast.literal_eval(node)
