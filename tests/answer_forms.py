"""The ways in which models write an action and a thought, and the actions of every world to write in them."""

import ast
import json
from functools import cache

import numpy as np

from pyre_rl import SimpleWorld, load_world
from pyre_sim.mix import members_of


class Lift(SimpleWorld):
    actions = ("Up", "down", "pass")

    def reset(self):
        pass

    def view(self):
        return "A lift."

    def step(self, action):
        return 0.0, None


@cache
def worlds():
    names = ["pyre", "wildfire", "rescue", "flood", "epidemic", Lift, "pyre+flood"]
    return [load_world(name) for name in names]


@cache
def legal_actions():
    """(the world that reads it, its code, its verb, its arguments) for each action on offer in random play."""
    found = {}
    for world in worlds():
        for difficulty in world.reported_difficulties:
            episodes = world.reset(range(2), difficulty)
            for _ in range(8):
                rows = episodes.running()
                for view in episodes.views(rows, "brief", "none"):
                    found |= dict.fromkeys((world.author(view), int(choice.action)) for choice in view.choices)
                episodes.step(rows, episodes.scripted("random", np.array(rows)))
    assert {member for member, _ in found} == {member for world in worlds() for member in members_of(world)}
    pyre, rescue = worlds()[0], worlds()[2]
    found |= dict.fromkeys([*((pyre, code) for code in range(15)), *((rescue, code) for code in range(11))])
    return [(world, code, *_parts(world.action_text(code))) for world, code in found]


def _parts(text):
    verb, _, rest = text.partition("(")
    keywords = ast.parse(f"f({rest or ')'}", mode="eval").body.keywords
    return verb, {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}


def call(verb, arguments):
    return f"{verb}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"


def tool(verb, arguments, key="arguments"):
    return json.dumps({"name": verb, key: arguments})


def _each(template, arguments):
    return "".join(
        template.format(name, value if isinstance(value, str) else json.dumps(value))
        for name, value in arguments.items()
    )


def _gemma(value, quote):
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{_gemma(inner, quote)}" for name, inner in value.items()) + "}"
    return f"{quote}{value}{quote}" if isinstance(value, str) else str(value)


def _openai(verb, arguments):
    return {"id": "call_1", "type": "function", "function": {"name": verb, "arguments": json.dumps(arguments)}}


def _curly(text):
    return "".join(piece + "\u201c\u201d"[at % 2] for at, piece in enumerate(text.split('"')))[:-1]


def _deepseek(text):
    return text.replace("|", "\uff5c").replace("~", "\u2581")


_QWEN_PARAMETER = "<parameter={}>\n{}\n</parameter>\n"
_DSML_PARAMETER = '<|DSML|parameter name="{}" string="true">{}</|DSML|parameter>\n'
_GLM_PARAMETER = "\n<arg_key>{}</arg_key>\n<arg_value>{}</arg_value>"
_INVOKE_PARAMETER = '<parameter name="{}">{}</parameter>'
_GEMMA_QUOTE = '<|"|>'
dumps = json.dumps

MARKED = {
    "hermes": lambda v, a: f"<tool_call>\n{tool(v, a)}\n</tool_call>",
    "hermes, string": lambda v, a: f"<tool_call>{tool(v, dumps(a))}</tool_call>",
    "hermes, arguments first": lambda v, a: f"<tool_call>{dumps({'arguments': a, 'name': v})}</tool_call>",
    "qwen xml": lambda v, a: f"<tool_call>\n<function={v}>\n{_each(_QWEN_PARAMETER, a)}</function>\n</tool_call>",
    "seed": lambda v, a: f"<seed:tool_call><function={v}>{_each(_QWEN_PARAMETER, a)}</function></seed:tool_call>",
    "llama 3": lambda v, a: f"<|python_tag|>{tool(v, a, 'parameters')}<|eom_id|>",
    "llama 3, function": lambda v, a: f"<function={v}>{dumps(a)}</function>",
    "llama 4": lambda v, a: f"<|python_start|>[{call(v, a)}]<|python_end|>",
    "lfm": lambda v, a: f"<|tool_call_start|>[{call(v, a)}]<|tool_call_end|>",
    "olmo": lambda v, a: f"<function_calls>{call(v, a)}</function_calls>",
    "mistral, old": lambda v, a: f"[TOOL_CALLS] [{dumps({'name': v, 'arguments': a, 'id': 'a1b2c3d4e'})}]",
    "mistral, new": lambda v, a: f"[TOOL_CALLS]{v}[ARGS]{dumps(a)}",
    "mistral, id": lambda v, a: f"[TOOL_CALLS]{v}[CALL_ID]a1b2c3d4e[ARGS]{dumps(a)}",
    "deepseek 3": lambda v, a: _deepseek(
        f"<|tool~calls~begin|><|tool~call~begin|>function<|tool~sep|>{v}\n```json\n{dumps(a)}\n```"
        "<|tool~call~end|><|tool~calls~end|>"
    ),
    "deepseek 3.1": lambda v, a: _deepseek(f"<|tool~call~begin|>{v}<|tool~sep|>{dumps(a)}<|tool~call~end|>"),
    "deepseek 3.2": lambda v, a: _deepseek(
        f'<|DSML|function_calls>\n<|DSML|invoke name="{v}">\n{_each(_DSML_PARAMETER, a)}</|DSML|invoke>\n'
        "</|DSML|function_calls>"
    ),
    "glm": lambda v, a: f"<tool_call>{v}{_each(_GLM_PARAMETER, a)}\n</tool_call>",
    "gemma 4": lambda v, a: f"<|tool_call>call:{v}{_gemma(a, _GEMMA_QUOTE)}<tool_call|>",
    "functiongemma": lambda v, a: f"<start_function_call>call:{v}{_gemma(a, '<escape>')}<end_function_call>",
    "kimi": lambda v, a: (
        f"<|tool_calls_section_begin|><|tool_call_begin|>functions.{v}:0<|tool_call_argument_begin|>{dumps(a)}"
        "<|tool_call_end|><|tool_calls_section_end|>"
    ),
    "minimax": lambda v, a: (
        f'<minimax:tool_call><invoke name="{v}">{_each(_INVOKE_PARAMETER, a)}</invoke></minimax:tool_call>'
    ),
    "phi": lambda v, a: f"<|tool_call|>[{tool(v, a)}]<|/tool_call|>",
    "phi, functools": lambda v, a: f"functools[{tool(v, a)}]",
    "cohere": lambda v, a: (
        f"<|START_ACTION|>[{dumps({'tool_call_id': '0', 'tool_name': v, 'parameters': a})}]<|END_ACTION|>"
    ),
    "apertus": lambda v, a: f"<|tools_prefix|>[{dumps({v: a})}]<|tools_suffix|>",
    "harmony": lambda v, a: f"<|channel|>commentary to=functions.{v} <|constrain|>json<|message|>{dumps(a)}<|call|>",
}
UNMARKED = {
    "call": call,
    "call, fenced": lambda v, a: f"```python\n{call(v, a)}\n```",
    "call, curly": lambda v, a: _curly(call(v, a).replace("'", '"')),
    "pythonic list": lambda v, a: f"[{call(v, a)}]",
    "flat": lambda v, a: dumps({"action": v, **a}),
    "flat, curly": lambda v, a: _curly(dumps({"action": v, **a})),
    "parameters": lambda v, a: dumps({"thought": "It's late.", "action": v, "parameters": a}),
    "name, fenced": lambda v, a: f"```json\n{dumps({'name': v, 'arguments': a}, indent=2)}\n```",
    "tool": lambda v, a: dumps({"tool": v, "args": a}),
    "openai": lambda v, a: dumps(_openai(v, a)),
    "openai, message": lambda v, a: dumps({"role": "assistant", "content": None, "tool_calls": [_openai(v, a)]}),
    "react": lambda v, a: f"Thought: time is short.\nAction: {v}\nAction Input: {dumps(a)}",
    "react, json": lambda v, a: dumps({"action": v, "action_input": a}),
    "special tokens dropped": lambda v, a: f"{v}{dumps(a)}",
}
FORMS = MARKED | UNMARKED

THOUGHTS = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysisWe need to act. ", "assistantfinal"),
    (" to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>"),
    ("<|content_thinking|>", "<|end_message|><|message_model|><|content_text|>"),
]
