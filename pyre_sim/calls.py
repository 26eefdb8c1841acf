"""Finding the one action that an answer asks for, among its prose, calls, JSON objects and tool calls."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from pyre_sim.call_syntax import (
    ARGUMENT_KEYS,
    LONGEST_CALL,
    TOOL_KEYS,
    VERB_KEYS,
    WORDS,
    Call,
    Signatures,
    read_attempt,
)
from pyre_sim.prose import Surroundings
from pyre_sim.tool_calls import as_object, tool_calls

__all__ = ["LONGEST_CALL", "WORDS", "Call", "read_call"]

MOST_ATTEMPTS = 64
"""In prose, earlier calls than these are not read. More different tool calls than these are not one action."""

# Each pattern stops at the next bracket or quote that it cannot hold, so a search is linear in the text.
# A group is repeated as `(?>(?:...)*)`, since Python before 3.11.5 mismatches the shorter, possessive form.
_CALL = (
    # The first form is for named strings, which may hold any bracket.
    r"""\b(?:{verbs})(?:\((?>(?:(?>(?:[^()"']++|["']\w++["']:)*)(?<==)(?:"[^"\n]*+"|'[^'\n]*+')){{1,8}})[^()"']*+\)"""
    r"|\((?>(?:[^()]++|\([^()]*+\))*)\)|[ \t]{{0,4}}\((?:[^()]*+\)|[^()\s]*+))"
)
_KEY = (
    r"""\b(?:{keys})["']?\s{{0,8}}:(?!\s{{0,8}}(?:{verbs})\()"""
    r"""|\b(?:{tool_keys})["']?\s{{0,8}}:\s{{0,8}}["'](?:functions\.)?(?:{verbs})["']"""
    r"""|\{{\s{{0,8}}["'](?:{verbs})["']\s{{0,8}}:\s{{0,8}}\{{"""
)
_VERB_BEFORE_OBJECT = r"\b({verbs})(?::[0-9]{{1,4}})?\Z"
_ASIDE = re.compile(r"""\w+[ \t]+\((?=[^()]*?(?:\w \w|%))[^()="]*+\)""")
_BRACE_OR_STRING = re.compile(
    r"""[{}]|(?<=["']):\s{0,8}+(?:"(?>(?:[^"\\\n]++|\\.)*)"|'(?>(?:[^'\\\n]++|\\.)*)')(?=\s{0,8}+[,}])"""
)
_OBJECT_START = re.compile(r"\{[^{}:]*+:|\{\s*+\}")
_UNCLOSED_OBJECT = re.compile(r"""\{\s*+(?:["']|\w++\s*+:)(?>(?:.++|\n\s*+["']|\n++[ \t])*)""")
_REACT = re.compile(
    r"\baction\**+:[ *`]*+(?P<verb>\w++)[ `\r]*+\n\s{0,8}\**+action[ _]input\**+:[ *]*+"
    r"(?:\s*+(?:```(?:json)?\s*+)?(?=\{)|(?P<line>[^\r\n]*+))"
)
_CURLY_STRING = re.compile(
    r"(?<=[{(\[,:=])(\s*+)(?:[\u201c-\u201e]([^\u201c-\u201e]*+)[\u201c\u201d]|[\u2018\u2019]([^\u2018\u2019]*+)[\u2018\u2019])"
    r"(?=\s*+[:,)}\]])"
)


class _Patterns(NamedTuple):
    call: re.Pattern[str]
    key: re.Pattern[str]
    """Found in an object that is meant as an action."""
    verb_before_object: re.Pattern[str]


class _Attempt(NamedTuple):
    start: int
    end: int
    source: str


def read_call(text: str, signatures: Signatures) -> Call | None:
    """The one action that the text asks for, in lower case, or None. docs/answers.md has the forms and the rules.

    `signatures` names each verb's parameters. An object gives its verb under `action` or `name`, and may leave
    it out if only one verb has parameters. Arguments that are null are dropped; the caller checks the others.
    A call of an unknown verb is prose, and so is an object with none of these keys.

    If the verbs take `WORDS`, each argument comes back as a list of words, under its name or else its position.
    """
    text = _CURLY_STRING.sub(_straightened, text.lower().replace("\\_", "_"))
    patterns = _patterns(tuple(signatures), frozenset().union(*signatures.values()))
    if bodies := set(tool_calls(text)):
        return _only_tool_call(bodies, patterns, signatures)
    text = _REACT.sub(_as_call, text)
    attempts = _attempts(text, patterns)
    if _are_bare_tool_calls(text, attempts):
        return _only_tool_call({attempt.source for attempt in attempts}, patterns, signatures)
    return _chosen_in_prose(text, attempts, signatures)


def _straightened(string: re.Match[str]) -> str:
    return f'{string[1]}"{string[2] or string[3] or ""}"'


def _as_call(step: re.Match[str]) -> str:
    """ReAct's two lines. An object that follows becomes the arguments."""
    return f"action: {step['verb']}" + ("" if step["line"] is None else f"({step['line'].strip('` ')})")


@lru_cache(maxsize=64)
def _patterns(verbs: tuple[str, ...], parameters: frozenset[str]) -> _Patterns:
    keys = {*VERB_KEYS, *ARGUMENT_KEYS[:2], *parameters} - set(WORDS)
    words = {"verbs": verbs, "keys": sorted(keys), "tool_keys": TOOL_KEYS}
    choices = {name: "|".join(map(re.escape, listed)) for name, listed in words.items()}
    return _Patterns(*(re.compile(pattern.format(**choices)) for pattern in (_CALL, _KEY, _VERB_BEFORE_OBJECT)))


def _only_tool_call(bodies: set[str], patterns: _Patterns, signatures: Signatures) -> Call | None:
    """Tool calls are all meant to run, so they must agree. The prose outside them does not count."""
    sources = set()
    for body in bodies:
        attempts = _attempts(body, patterns)
        if not attempts or _calls_another_tool(body, attempts):
            return None
        sources |= {attempt.source for attempt in attempts}
        if len(sources) > MOST_ATTEMPTS:
            return None
    first, *others = (read_attempt(source, signatures) for source in sources)
    return first if all(_same(first, other) for other in others) else None


def _are_bare_tool_calls(text: str, attempts: list[_Attempt]) -> bool:
    """Several in a row, whose marks a server has dropped."""
    in_a_row = len(attempts) > 1 and not any(text[one.end : other.start].strip() for one, other in pairwise(attempts))
    return in_a_row and all(attempt.source.startswith('{"name"') for attempt in attempts)


def _calls_another_tool(body: str, attempts: list[_Attempt]) -> bool:
    edges = [0, *(edge for attempt in attempts for edge in attempt[:2]), len(body)]
    return any(re.search(r"\w\(|\{", body[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True))


def _chosen_in_prose(text: str, attempts: list[_Attempt], signatures: Signatures) -> Call | None:
    """The last call, unless the words around it say otherwise. If it is malformed, no earlier one stands in."""
    starts, ends = [*(attempt.start for attempt in attempts), len(text)], [0, *(attempt.end for attempt in attempts)]
    standing: list[tuple[Call | None, Surroundings]] = []
    denied = False
    for at in range(len(attempts))[-MOST_ATTEMPTS:]:
        call = read_attempt(attempts[at].source, signatures)
        around = Surroundings(text[ends[at] : starts[at]], text[ends[at + 1] : starts[at + 1]])
        # "Do not wait() or look(east)" rules out both.
        denied = around.rules_out or (denied and around.before.strip("`* ") == "or")
        if denied:
            standing = [(earlier, words) for earlier, words in standing if not _same(earlier, call)]
        elif not around.is_beside_the_point:
            standing.append((call, around))
    if all(words.only_asks for _, words in standing) or standing[-1][1].offers_another:
        return None
    last, around = standing[-1]
    if all(_same(call, last) for call, _ in standing):
        return None if denied and around.is_tentative else last
    return None if denied else _chosen_among_several(standing)


def _chosen_among_several(standing: list[tuple[Call | None, Surroundings]]) -> Call | None:
    (previous, around_previous), (last, around) = standing[-2:]
    differs = not _same(previous, last)
    if around.is_tentative or (differs and around.links_to(around_previous)):
        return None
    stated = [call for call, words in standing if words.stands_alone]
    if around.only_asks:
        return stated[0] if around.sentence_goes_on and len(stated) == 1 else None
    if around.stands_alone or not stated or _same(stated[-1], last):
        if previous and differs and around.may_only_comment_on(around_previous):
            return None
        return last if around.is_announced or not around.sentence_goes_on else None
    # A call stands on a line of its own, and the prose after it either explains it or changes it.
    if around.is_announced:
        return None if around.sentence_goes_on else last
    return stated[0] if around.sentence_goes_on and len(stated) == 1 else None


def _same(one: Call | None, other: Call | None) -> bool:
    if one is None or other is None or one.verb != other.verb:
        return one == other
    # Words may be named in one call and not in the other.
    unnamed = any(isinstance(name, int) for name in (*one.arguments, *other.arguments))
    return list(one.arguments.values()) == list(other.arguments.values()) if unnamed else one == other


def _attempts(text: str, patterns: _Patterns) -> list[_Attempt]:
    """In order. Whatever stands inside one, such as a call in an object's reason, is no attempt of its own."""
    attempts, reached = [], 0
    call = patterns.call.search(text)
    for following in [*_objects(text, patterns), _Attempt(len(text), len(text), "")]:
        while call and call.start() < following.start:
            attempts.append(_Attempt(*call.span(), call[0]))
            reached = call.end()
            call = patterns.call.search(text, reached)
        if following.source and following.end > reached:
            attempts.append(following)
            reached = following.end
            if call and call.start() < reached:
                call = patterns.call.search(text, reached)
    # "A good move (north is clear)" is an attempt only if there is no other.
    return [attempt for attempt in attempts if not _ASIDE.fullmatch(attempt.source)] or attempts


def _objects(text: str, patterns: _Patterns) -> Iterator[_Attempt]:
    for start, end in _outermost_objects(text):
        # What is left of `[TOOL_CALLS]move[ARGS]{...}` and its like where a server drops special tokens.
        if verb := patterns.verb_before_object.search(text, max(start - 64, 0), start):
            yield _Attempt(verb.start(), end, as_object(verb[1], text[start:end]))
        elif patterns.key.search(text, start, end):
            yield _Attempt(start, end, text[start:end])


def _outermost_objects(text: str) -> Iterator[tuple[int, int]]:
    """One that never closes runs on through indented or quoted lines, for at most LONGEST_CALL characters."""
    opened, ends, reached = [], {}, 0
    for brace in _BRACE_OR_STRING.finditer(text):
        if brace[0] == "{":
            opened.append(brace.start())
            ends[brace.start()] = 0
        elif brace[0] == "}" and opened:
            ends[opened.pop()] = brace.end()
    for start, end in ends.items():
        if start >= reached and (found := (_OBJECT_START if end else _UNCLOSED_OBJECT).match(text, start)):
            reached = end or found.end()
            yield start, end or min(reached, start + LONGEST_CALL)
