"""Finding the call, or JSON object, that an answer ends on."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

LONGEST_CALL = 2000
_VERB_KEYS = ("action", "action_type")
# Each pattern stops at the next bracket that it cannot hold, so a search is linear in the text.
_CALL = r"\b(?:{verbs})[ \t]{{0,4}}\([^()]*+\)?"
_OBJECT = re.compile(r"\{(?:[^{}]++|\{[^{}]*+(?:\}|\Z))*+(\}|\Z)")
_KEY = re.compile(r"""\b(\w{1,40}+)["']?\s{0,8}:""")
_JSON_WORDS = {"null": None, "true": True, "false": False}


class Call(NamedTuple):
    verb: str
    arguments: dict[str, Any]


def read_call(text: str, signatures: Mapping[str, Sequence[str]]) -> Call | None:
    """The last call or object, in lower case. If it is malformed, an earlier one does not stand in for it.

    `signatures` names each verb's parameters. An object gives its verb under `action` or `action_type`, and may leave
    it out if only one verb has parameters. Arguments that are null are dropped; the caller checks the others.
    """
    text, parameters = text.lower(), {name for names in signatures.values() for name in names}
    calls = re.compile(_CALL.format(verbs="|".join(map(re.escape, signatures))))
    attempts = list(calls.finditer(text))
    for found in _OBJECT.finditer(text):
        # {"action": "wait()"} is a call, and was found as one.
        if not calls.search(found[0]) and {*_VERB_KEYS, *parameters} & set(_KEY.findall(found[0])):
            attempts.append(found)
    if not attempts:
        return None
    last = max(attempts, key=lambda found: (found.end(), -found.start()))[0]
    if len(last) > LONGEST_CALL:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            # The verb may be one of Python's keywords.
            node = ast.parse(last if last[0] == "{" else "_" + last, mode="eval").body
        verb, arguments = _from_call(node, signatures) if isinstance(node, ast.Call) else _from_object(node, signatures)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    if verb not in signatures:
        return None
    given = {name: value for name, value in arguments.items() if value is not None}
    return Call(verb, given) if given.keys() <= set(signatures[verb]) else None


def _from_call(node: ast.Call, signatures: Mapping[str, Sequence[str]]) -> Call:
    verb = _value(node.func)[1:]
    unnamed = zip(signatures.get(verb, ())[: len(node.args)], node.args, strict=True)
    return Call(verb, _mapping([*unnamed, *((keyword.arg, keyword.value) for keyword in node.keywords)]))


def _from_object(node: ast.expr, signatures: Mapping[str, Sequence[str]]) -> Call:
    fields = _value(node)
    if not isinstance(fields, dict):
        raise ValueError("not an object")
    # Models explain themselves inside the object.
    fields = {key: value for key, value in fields.items() if key not in ("reason", "reasoning", "thought")}
    named = [fields.pop(key) for key in _VERB_KEYS if key in fields]
    [verb] = named or [name for name, parameters in signatures.items() if parameters]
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
