"""Telling a model's thinking from its answer, by the tags and channels of the common families."""

import re

_TAG = r"(?:\w{1,8}[:|])?(?:think(?:ing|_fast|_faster)?|thought|reasoning)"
_OPENS = (
    rf"<{_TAG}>|\[think\]|◁think▷|<\|channel>(?:thought)?|<\|open\|>think<\|sep\|>"
    r"|<\|(?:start_thinking|begin_of_thought|inner_prefix|plamo:begin_think:plamo)\|>"
    r"|\Ahere(?:'s| is) my thought process:"
    # Harmony's channels, from a server that has dropped the special tokens.
    r"|(?-i:\Aanalysis(?=[A-Z])|assistantanalysis)"
)
_CLOSES = (
    rf"</{_TAG}>|\[/think\]|◁/think▷|<channel\|>|<\|close\|>think<\|sep\|>"
    r"|<\|(?:end_thinking|end_of_thought|inner_suffix|plamo:end_think:plamo)\|>"
    r"|here(?:'s| is) my response:|assistant(?:final|commentary)"
)
_THINKING_MARK = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)
_AROUND_AN_ANSWER = re.compile(
    r"<\|(?:(?:start|end)_(?:response|text)|(?:begin|end)_of_solution)\|>|<\|(?:open|close)\|>(?:response|message)<\|sep\|>",
    re.IGNORECASE,
)

_CHANNEL = re.compile(r"<\|(?:channel|message|content_(?:thinking|text|invoke_tool_json))\|>")
_MESSAGE_END = re.compile(r"<\|(?:start|end|call|return|eom|eot|end_message)\|>")
_BODY_START = re.compile(r"<\|(?:message|content_(?:thinking|text|invoke_tool_json))\|>")
_PRIVATE = re.compile(r"<\|channel\|>\s*+(?!final|commentary)|to=self\b|content_thinking")
_RECIPIENT = re.compile(r"to=functions\.[\w-]++")


def final_answer(text: str) -> str:
    """What follows the thinking. A thought that never closes holds no answer."""
    if has_channels(text):
        text = _public_messages(text)
    marks = list(_THINKING_MARK.finditer(text))
    if _ends_in_a_remark(text, marks):
        text, marks = text[: marks[-2].start()], marks[:-2]
    if marks:
        text = "" if marks[-1]["opens"] else text[marks[-1].end() :]
    return _AROUND_AN_ANSWER.sub("", text)


def _ends_in_a_remark(text: str, marks: list[re.Match[str]]) -> bool:
    """Models also put these tags around an explanation that follows their answer."""
    tags = "".join(mark[0] for mark in marks[-2:]).lower()
    return tags in ("<reasoning></reasoning>", "<thought></thought>") and not text[marks[-1].end() :].strip()


def open_thought(model_text: str) -> str:
    """The mark that ends a prompt, if its template opens the thought and leaves the model only to close it."""
    ending = model_text.rstrip()[-64:]
    return next(
        (mark[0] for mark in _THINKING_MARK.finditer(ending) if mark["opens"] and mark.end() == len(ending)), ""
    )


def has_channels(text: str) -> bool:
    """Whether it is a series of messages with headers, as in gpt-oss's harmony format."""
    return _CHANNEL.search(text) is not None


def _public_messages(text: str) -> str:
    """The final messages and the tool calls. Commentary counts only where there are neither."""
    answers: list[str] = []
    commentary: list[str] = []
    for part in _MESSAGE_END.split(text):
        # A model may start a channel without ending the one before. A recipient may come ahead of its channel.
        before, *channels = re.split(r"(?=<\|channel\|>)", part)
        for message in [before + "".join(channels[:1]), *channels[1:]]:
            if not (start := _BODY_START.search(message)):
                continue
            header, body = message[: start.end()], message[start.end() :]
            if _PRIVATE.search(header):
                commentary.clear()
            elif recipient := _RECIPIENT.search(header):
                answers.append(f"{recipient[0]} {body}")
            elif "invoke_tool" in header:
                answers.append(f"<tool_call>{body}</tool_call>")
            else:
                (commentary if "commentary" in header else answers).append(body)
    return "\n".join(filter(None, answers or commentary))
