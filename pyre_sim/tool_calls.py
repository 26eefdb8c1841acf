"""The markup in which model families write tool calls, rewritten as `{"name": ..., "arguments": ...}`.

All text here is in lower case. Every repeat in a pattern is bounded or stops at the next mark, so a search is linear.
"""

import json
import re

# DeepSeek writes its marks with a full-width bar and a low block.
_PLAIN_MARKS = str.maketrans("\uff5c\u2581", "|_")
_SPACE = r"(?:\w{1,12}[:|_]|\|dsml\| ?)?"
"""A tag's namespace, as in `<seed:tool_call>`."""
_NAME = r"[\w.-]{1,200}+"
_OPENS = (
    rf"<\|?{_SPACE}(?:tool|function)_calls?(?:_section)?(?:_begin|_start)?\|?>|<\|dsml\| ?calls>|\[tool_calls\]"
    r"|<start_function_call>|<\|(?:python_tag|python_start|start_action|action_start|tools_prefix)\|>|\bfunctools(?=\[)"
    rf"""|<{_SPACE}(?:function|invoke)(?:=| name=)["']?(?P<tag>[^<>"'\n]{{1,200}}+)["']?>"""
    rf"|\bto=functions\.(?P<recipient>{_NAME})"
)
_CLOSES = (
    rf"</\|?{_SPACE}(?:(?:tool|function)_calls?|function|invoke|calls)\|?>|<tool_call\|>|<end_function_call>"
    r"|<\|(?:tool_calls?(?:_section)?_end|python_end|end_action|action_end|tools_suffix|call|eom_id|eot_id)\|>"
)
_MARK = re.compile(rf"{_CLOSES}|(?P<opens>{_OPENS})")
_LEADING_NAME = re.compile(
    rf"\s*+(?:function<\|tool_sep\|>|call:)?(?P<name>{_NAME}(?: [\w.-]{{1,40}}+){{0,8}}?)(?::\d++)?"
    r"(?=\s*+(?:\Z|\{|<arg_key>|<\|tool_|\[args\]|\[call_id\]|```json))"
)
_BEFORE_ARGUMENTS = re.compile(r"(?>(?:\s|<\|\w++\|>|\[args\]|\[call_id\]\w++|```|json|commentary|code)*)")
_PARAMETER = re.compile(
    rf"""\s*+(?:<{_SPACE}param(?:eter)?(?:=| name=)["']?(?P<key>\w++)[^<>]*+>"""
    r"|<arg_key>(?P<glm_key>\w++)</arg_key>\s*+<arg_value>)"
    rf"(?P<value>(?>(?:[^<]++|<(?![/|\w]))*))</{_SPACE}(?:param(?:eter)?|arg_value)>"
)
_JSON_VALUE = re.compile(r"""-?[0-9]++|null|none|[{\["'].*+""", re.DOTALL)
_PROSE_AFTER = re.compile(r"(?<=[\]})])[ \r]*+\n\s*+(?=[a-z']++[ ,.!])")
"""Some families have no closing mark."""
_GEMMA_QUOTE = re.compile(r'<\|"\|>|<escape>')


def tool_calls(text: str) -> list[str]:
    """What each pair of marks holds: an object if the marks name the tool, and otherwise the text as it is."""
    text = _GEMMA_QUOTE.sub('"', text.translate(_PLAIN_MARKS))
    marks = list(_MARK.finditer(text))
    calls = []
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        if not mark["opens"]:
            continue
        body = text[mark.end() : following.start() if following else len(text)].strip()
        closed = following is not None and not following["opens"]
        if not closed:
            body = _PROSE_AFTER.split(body, maxsplit=1)[0]
        name = mark["tag"] or mark["recipient"]
        if not name and (leading := _LEADING_NAME.match(body)):
            name, body = leading["name"], body[leading.end() :]
        if name:
            calls.append(as_object(name, _arguments(body, closed)))
        elif body or not following:
            calls.append(body)
    return calls


def as_object(name: str, arguments: str) -> str:
    return f'{{"name": {json.dumps(name, ensure_ascii=False)}, "arguments": {arguments}}}'


def _arguments(body: str, closed: bool) -> str:
    """Empty, which is no valid value, if they are malformed or may have been cut off."""
    body = _BEFORE_ARGUMENTS.sub("", body, count=1)
    if body.startswith("{"):
        return body[: body.rfind("}") + 1]
    pairs, position = [], 0
    while parameter := _PARAMETER.match(body, position):
        value, position = parameter["value"].strip(), parameter.end()
        written = value if _JSON_VALUE.fullmatch(value) else json.dumps(value, ensure_ascii=False)
        pairs.append(f'"{parameter["key"] or parameter["glm_key"]}": {written}')
    return f"{{{', '.join(pairs)}}}" if closed and not body[position:].strip() else ""
