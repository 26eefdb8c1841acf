"""Finding the call, or JSON object, that an answer ends on."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

LONGEST_CALL = 2000
_VERB_KEYS = ("action", "action_type")
# Each pattern stops at the next bracket that it cannot hold, so a search is linear in the text.
_CALL = r"\b(?:{verbs})[ \t]{{0,4}}\([^()]*+\)?"
_BRACE = re.compile("[{}]")
_KEY = re.compile(r"""\b(\w{1,40}+)["']?\s{0,8}:""")
_JSON_WORDS = {"null": None, "true": True, "false": False}


class Call(NamedTuple):
    verb: str
    arguments: dict[str, Any]


def read_call(text: str, signatures: Mapping[str, Sequence[str]]) -> Call | None:
    """The last call or object, in lower case. If it is malformed, an earlier one does not stand in for it.

    `signatures` names each verb's parameters. An object gives its verb under `action` or `action_type`, and may leave
    it out if only one verb has parameters. Arguments that are null are dropped; the caller checks the others.
    A call of an unknown verb is prose, and so is an object with none of these keys.
    """
    text, keys = text.lower(), {*_VERB_KEYS, *(name for names in signatures.values() for name in names)}
    calls = re.compile(_CALL.format(verbs="|".join(map(re.escape, signatures))))
    attempts = [span for span in _outermost_objects(text) if keys & set(_KEY.findall(text, *span))]
    # Whatever stands inside an object, such as a call in its reason, is not an attempt of its own.
    start, end = attempts[-1] if attempts else (0, 0)
    attempts += [found.span() for found in calls.finditer(text) if found.start() < start]
    attempts += [found.span() for found in calls.finditer(text, end)]
    if not attempts:
        return None
    last = text[slice(*max(attempts, key=lambda span: (span[1], -span[0])))]
    if len(last) > LONGEST_CALL:
        return None
    try:
        verb, arguments = _read(last, signatures)
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        return None
    if verb not in signatures:
        return None
    given = {name: value for name, value in arguments.items() if value is not None}
    return Call(verb, given) if given.keys() <= set(signatures[verb]) else None


def _outermost_objects(text: str) -> Iterator[tuple[int, int]]:
    """One that never closes runs to the end."""
    start = depth = 0
    for brace in _BRACE.finditer(text):
        if brace[0] == "{":
            start, depth = start if depth else brace.start(), depth + 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, brace.end()
    if depth:
        yield start, len(text)


def _read(attempt: str, signatures: Mapping[str, Sequence[str]]) -> Call:
    with warnings.catch_warnings(action="ignore"):
        # The verb may be one of Python's keywords.
        node = ast.parse(attempt if attempt[0] == "{" else "_" + attempt, mode="eval").body
    return _from_call(node, signatures) if isinstance(node, ast.Call) else _from_object(_value(node), signatures)


def _from_call(node: ast.Call, signatures: Mapping[str, Sequence[str]]) -> Call:
    verb = _value(node.func)[1:]
    unnamed = zip(signatures.get(verb, ())[: len(node.args)], node.args, strict=True)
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
