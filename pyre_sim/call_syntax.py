"""Reading one call or JSON object, in lower case, as a verb and its arguments."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Signatures = Mapping[str, Sequence[str]]

LONGEST_CALL = 10_000
WORDS = ("*",)
"""The signature of a verb whose arguments are plain words, which need no valid syntax to be understood."""
VERB_KEYS = ("action", "action_type")
TOOL_KEYS = ("name", "tool", "tool_name", "function", "function_name", "recipient_name", "command")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "action_input", "tool_input")
_WRAPPER_KEYS = {*VERB_KEYS, "function", "function_call", "functioncall", "tool_call", "tool_calls", "command"}
_WRAPPER_KEYS |= {"next_action", "response", "reply", "answer", "final_answer", "decision", "output", "result"}
_TOOL_CALL_DETAILS = ("type", "id", "index", "call_id", "tool_call_id")
_REMARKS = {"reason", "reasoning", "thought", "thoughts", "thinking", "why", "explanation", "rationale"}
_REMARKS |= {"justification", "confidence", "comment", "note", "analysis", "observation", "plan"}
"""Models explain themselves among the arguments."""
_ARGUMENT = re.compile(
    r"""\s*+(?>(?:["']?(?P<name>\w++)["']?\s*+[:=]=?[\s\[]*+)?)(?P<value>"[^"]*+"|'[^']*+'|[^,"'{}()\[\]:=\n]*+)"""
)
_JSON_STRING = re.compile(r'(?<="):\s{0,8}+"(?>(?:[^"\\]++|\\.)*)"(?=\s{0,8}+[,}])')
_JSON_WORDS = {"null": None, "true": True, "false": False}


class Call(NamedTuple):
    verb: str
    arguments: dict[Any, Any]


class _Unclear(Exception):
    """The syntax is valid, and is not one action."""


def read_attempt(attempt: str, signatures: Signatures) -> Call | None:
    try:
        return _read(attempt, signatures)
    except _Unclear:
        return None
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        return _read_words(attempt, signatures) if WORDS in signatures.values() else None


def _read(attempt: str, signatures: Signatures) -> Call:
    if attempt.startswith("{"):
        return _from_value(_value(_parse(attempt)), signatures)
    # The verb may be one of Python's keywords.
    verb, bracket, rest = attempt.partition("(")
    node = _parse(f"_{bracket}{rest}")
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        raise ValueError("not a call")
    named = _mapping((keyword.arg, keyword.value) for keyword in node.keywords)
    return _bound(verb, list(map(_value, node.args)), named, signatures)


def _from_value(value: Any, signatures: Signatures) -> Call:
    """From an object, or from the list or the string that an object wraps."""
    if isinstance(value, dict):
        return _from_object(value, signatures)
    if isinstance(value, str):
        is_call = value not in signatures and value.endswith((")", "}"))
        return _read(value, signatures) if is_call else _bound(value, [], {}, signatures)
    calls = [_from_value(item, signatures) for item in value] if isinstance(value, list) else []
    if not calls or any(call != calls[0] for call in calls):
        raise _Unclear
    return calls[0]


def _from_object(fields: dict[Any, Any], signatures: Signatures) -> Call:
    parameters = set().union(*signatures.values())
    fields = {key: value for key, value in fields.items() if value is not None}
    verbs = [key for key in VERB_KEYS if isinstance(fields.get(key), str)]
    verbs = verbs or [key for key in TOOL_KEYS if isinstance(fields.get(key), str) and key not in parameters]
    wrapped = [value for key, value in fields.items() if key in _WRAPPER_KEYS]
    if wrapped and not verbs and parameters.isdisjoint(fields):
        return _from_value(wrapped, signatures)
    ignored = {*_REMARKS, *_TOOL_CALL_DETAILS} - parameters
    fields = {key: value for key, value in fields.items() if key in verbs or key not in ignored}
    if len(verbs) > 1:
        raise _Unclear
    if not verbs:
        # {"move": {...}} names its verb as a key. Where only one verb has parameters, it needs no name.
        if len(fields) == 1 and parameters.isdisjoint(fields):
            [(verb, given)] = fields.items()
            return _bound(str(verb), _positional(given), {}, signatures)
        takers = [verb for verb, names in signatures.items() if names]
        return _bound(takers[0] if len(takers) == 1 else "", [], fields, signatures)
    verb = fields.pop(verbs[0])
    if not fields:
        return _from_value(verb, signatures)
    holders = [key for key in ARGUMENT_KEYS if key in fields and key not in parameters]
    return _bound(verb, _positional(fields.pop(holders[0])) if holders else [], fields, signatures)


def _positional(given: Any) -> list[Any]:
    """A tool call's arguments are an object, an object as a string, a list, or one value."""
    if isinstance(given, str) and given.startswith("{"):
        return [_value(_parse(given))]
    if isinstance(given, list):
        return given
    return [] if given == "" else [given]


def _bound(verb: str, positional: list[Any], named: dict[Any, Any], signatures: Signatures) -> Call:
    verb = verb.strip()
    if verb not in signatures:
        verb = verb.removeprefix("functions.")
    first, _, rest = verb.partition(" ")
    if rest and signatures.get(first) == WORDS:
        verb, positional = first, [rest, *positional]
    if verb not in signatures:
        raise _Unclear
    parameters = signatures[verb]
    holds_arguments = len(positional) == 1 and isinstance(positional[0], dict)
    if holds_arguments and (parameters == WORDS or positional[0].keys() <= {*parameters, *_REMARKS}):
        unnamed = positional[0]
    elif parameters == WORDS:
        unnamed = dict(enumerate(positional))
    elif len(positional) <= len(parameters):
        unnamed = dict(zip(parameters, positional, strict=False))
    else:
        raise _Unclear
    if not named.keys().isdisjoint(unnamed):
        raise _Unclear
    given = {
        name: value
        for name, value in (unnamed | named).items()
        if value is not None and (name in parameters or name not in _REMARKS)
    }
    if parameters == WORDS:
        return Call(verb, {name: words for name, value in given.items() if (words := _words(str(value)))})
    if not given.keys() <= set(parameters):
        raise _Unclear
    return Call(verb, given)


def _read_words(attempt: str, signatures: Signatures) -> Call | None:
    """For what is neither Python nor JSON."""
    is_object = attempt.startswith("{")
    verb, _, inside = ("", "", attempt) if is_object else attempt.partition("(")
    whole = attempt.endswith("}" if is_object else ")")
    arguments: dict[str | int, list[str]] = {}
    in_remark = False
    for position, (name, value) in enumerate(_ARGUMENT.findall(inside.replace("!=", "= not "))):
        # A quote or a comma may break a remark into pieces.
        in_remark = name in _REMARKS or (in_remark and not name)
        words = [] if in_remark else _words(value)
        if name in VERB_KEYS and words and not verb:
            # In {"action": "move(north)", "why": "it is cl..., the call is whole though the object is not.
            verb, name, whole = words.pop(0), "", whole or ")" in value
        if words:
            arguments.setdefault(name or position, []).extend(words)
    return Call(verb.strip(), arguments) if whole and verb.strip() in signatures else None


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text) if word not in ("null", "none")]


def _parse(source: str) -> ast.expr:
    if len(source) > LONGEST_CALL:
        raise ValueError("too long")
    with warnings.catch_warnings(action="ignore"):
        # Models break the lines of a long reason, which neither Python nor JSON allows in a string.
        return ast.parse(_JSON_STRING.sub(lambda string: " ".join(string[0].splitlines()), source), mode="eval").body


def _mapping(pairs: Iterable[tuple[Any, ast.expr]]) -> dict[Any, Any]:
    listed = [(key, _value(node)) for key, node in pairs]
    if len(dict(listed)) < len(listed):
        raise _Unclear
    return dict(listed)


def _value(node: Any) -> Any:
    if isinstance(node, ast.Name):
        return _JSON_WORDS.get(node.id, node.id)
    if isinstance(node, ast.Dict):
        return _mapping(zip(map(_value, node.keys), node.values, strict=True))
    if isinstance(node, ast.List):
        return list(map(_value, node.elts))
    value = ast.literal_eval(node)
    return value.strip().lower() if isinstance(value, str) else value
