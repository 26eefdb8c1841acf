"""Answers as real models write them, in every world."""

import io
import json
from pathlib import Path

import pytest
from answer_forms import FORMS, MARKED, THOUGHTS, UNMARKED, Lift, call, legal_actions, tool, worlds
from fuzz_answers import fuzz
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2 import TemplateError

from pyre_rl import load_world
from rollout.prompts.decoding import AnswerReader
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import Prompt, PromptWriter, read_free
from rollout.prompts.thinking import final_answer
from train.config.schema import GuardSettings
from train.runs.guards import Guards

PYRE = load_world()
NORTH, SOUTH = "move(direction='north')", "move(direction='south')"
RECALL = f"{Path(__file__).parents[1]}/examples/recall.py:Recall"
seeded = settings(max_examples=120, derandomize=True, deadline=None)
any_form, any_thought = st.sampled_from(sorted(FORMS)), st.sampled_from(THOUGHTS)


def read(world, text):
    answer = read_free(Prompt(world, ""), text)
    return answer.action if answer.readable else None


@st.composite
def two_actions(draw):
    """A world, an action's code, and that action and another as (verb, arguments)."""
    world = draw(st.sampled_from(list(dict.fromkeys(action[0] for action in legal_actions()))))
    own = st.sampled_from([action for action in legal_actions() if action[0] is world])
    one, other = draw(st.lists(own, min_size=2, max_size=2, unique_by=lambda action: action[1]))
    return world, one[1], one[2:], other[2:]


@pytest.mark.parametrize("form", FORMS)
def test_every_legal_action_of_every_world_reads_back(form):
    for world, code, verb, arguments in legal_actions():
        text = FORMS[form](verb, arguments)
        assert read(world, text) == code, text


@seeded
@given(two_actions(), any_form, any_form, any_thought)
def test_a_call_in_a_thought_is_never_played(actions, form, decoy_form, thought):
    world, code, action, decoy = actions
    thinking = thought[0] + FORMS[decoy_form.replace("harmony", "call")](*decoy)
    assert read(world, thinking + thought[1] + FORMS[form](*action)) == code
    assert read(world, thinking + thought[1]) is None
    assert read(world, thinking) is None


BEFORE = ["", "Sure! ", "I could {}, but it's late. So: ", "{} is unsafe.\n\n", "Do not {}.\n", "A {{stray}} (aside). "]
AFTER = [
    "",
    "\nGood luck!",
    "\nThat is better than {}.",
    "\nDon't call {}.",
    "\nIt is no time to wait (time is short).",
]


@seeded
@given(two_actions(), any_form, st.sampled_from(BEFORE), st.sampled_from(AFTER), st.sampled_from(["\n", "\r\n"]))
def test_prose_and_its_decoys_never_change_the_action(actions, form, before, after, newline):
    world, code, action, decoy = actions
    text = before.format(call(*decoy)) + FORMS[form](*action) + after.format(call(*decoy))
    assert read(world, text.replace("\n", newline)) == code


@seeded
@given(two_actions(), st.sampled_from(sorted(MARKED)), st.sampled_from(["", "\n"]))
def test_parallel_tool_calls_must_agree(actions, form, between):
    world, code, action, other = actions
    one = MARKED[form](*action)
    assert read(world, one + between + one) == code
    assert read(world, tool(*action) + between + tool(*other)) is None
    assert read(world, one + between + MARKED[form](*other)) is None
    assert read(world, MARKED[form]("fly", {}) + between + one) is None


@seeded
@given(
    two_actions(),
    st.sampled_from([call, tool, UNMARKED["flat"]]),
    st.sampled_from(
        [
            *("{} or {}", "Either `{}` or `{}`.", "{}. Or maybe {}?", "{} if it is clear, otherwise {}", "{} / {}"),
            *("[{}, {}]", "{}; {}", "{} - no.", "{} and then {}", "First {}, then {}.", "{}\nAlternatively, {}"),
            *("Do not {}.", "I shouldn't call `{}`", "Neither {} nor {}.", "Don't {} or {}", "{} would be fatal."),
            *("I could {}, but never {}.", "{0}. No, not {0}."),
            *("I prefer {} to {}.", "{} beats {}.", "I will {} before {}.", "I'll {} so that I can {}."),
            *("Should I {}?", "`{}`?", "It burns. Can I {} from here? Hard to say.", "{}? {}?", "{}. So should I {}?"),
            *("1. {}\n2. {}", "Plan:\n- {}\n- {}", "**Step 1:** {}\n**Step 2:** {}", "I decided against {}"),
        ]
    ),
)
def test_hedges_questions_plans_and_negations_are_unreadable(actions, form, sentence):
    world, _, action, other = actions
    assert read(world, sentence.format(form(*action), form(*other))) is None


@seeded
@given(two_actions(), any_form, st.sampled_from(["avoid", "unless", "speed"]))
def test_an_unknown_argument_is_unreadable(actions, form, name):
    world, _, (verb, arguments), _ = actions
    assert read(world, FORMS[form](verb, {**arguments, name: "north"})) is None


@seeded
@given(two_actions(), st.sampled_from([call, tool, UNMARKED["flat"]]), st.text("{}() a", max_size=6))
def test_brackets_in_a_reason_are_text(actions, form, reason):
    world, code, (verb, arguments), _ = actions
    assert read(world, form(verb, {**arguments, "reason": reason})) == code


@seeded
@given(two_actions(), any_form, st.integers(0, 300))
def test_an_answer_that_is_cut_off_is_never_another_action(actions, form, length):
    world, code, action, _ = actions
    text = FORMS[form](*action)
    assert read(world, text[: length % len(text)]) in (code, None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"action": "move", "parameters": {"direction": "north"}}', NORTH),
        (f"<|channel|>final<|message|>{NORTH}<|end|>", NORTH),
        (f"<|channel|>commentary<|message|>Say {SOUTH}<|end|><|channel|>final<|message|>{NORTH}<|return|>", NORTH),
        (f"<|channel|>analysis<|message|>{SOUTH}<|channel|>final<|message|>{NORTH}", NORTH),
        ('<|channel|>analysis to=functions.move<|message|>{"direction": "north"}<|call|>', None),
        ('analysisGo.assistantcommentary to=functions.move json{"direction": "north"}', NORTH),
        ("Action: move\nAction Input: north\nObservation:", NORTH),
        (f"{NORTH}\n\nThe exit is near, and {SOUTH} leads away from it.", NORTH),
        (f"{NORTH}, not {SOUTH}", NORTH),
        (f"Rather than {SOUTH}, I will {NORTH} now.", NORTH),
        (f"I can't {SOUTH} and must {NORTH}", NORTH),
        (f"{SOUTH}\nActually, {NORTH}", NORTH),
        (f"I could {SOUTH}. So {NORTH} it is.", NORTH),
        (f"{NORTH} or move(north)", NORTH),
        (f"{NORTH} or I will burn.", NORTH),
        (f"{NORTH} is not blocked.", NORTH),
        (f"The door is not open. {NORTH}", NORTH),
        (f"{SOUTH} leads to smoke and {NORTH} leads to fire", None),
        (f"{NORTH} or south", None),
        (f"Should I {NORTH}? Yes.", NORTH),
        (f"Should I {SOUTH}? It burns there.\n{NORTH}", NORTH),
        (f"Should I {NORTH}? The corridor is clear, so yes.", NORTH),
        (f"Should I {NORTH}? Absolutely not.", None),
        (f"Should I {NORTH}? Is it burning? Yes.", None),
        (f"{NORTH}\n\nWould you like me to {SOUTH} next?", NORTH),
        (f"Where is the exit? {NORTH}", NORTH),
        (f"{NORTH} What do I see next?", NORTH),
        (f"{NORTH}\n\nShall I {NORTH} again after that?", NORTH),
        (f"{NORTH} - no smoke there.", NORTH),
        ('{"functionCall": {"name": "move", "args": {"direction": "north"}}}', NORTH),
        (f"{NORTH}\nReason: {SOUTH} leads into the fire.", NORTH),
        (f"{NORTH}\n**Reason**: {SOUTH} is best.", None),
        (f"I choose {NORTH} since {SOUTH} leads into smoke.", NORTH),
        (f"Avoid {SOUTH} because {NORTH} is safer.", NORTH),
        (f"I choose {NORTH} over {SOUTH}.", NORTH),
        (f"{NORTH} is preferable to {SOUTH}.", NORTH),
        (f"{NORTH} (my previous action was {SOUTH})", NORTH),
        (f"{NORTH}. My last action was {NORTH}.", NORTH),
        (f"Final answer: {NORTH}\n\nI rejected {SOUTH}.", NORTH),
        (f"{NORTH} ~~{SOUTH}~~", NORTH),
        (f"wait() is slow. Take {NORTH}.", NORTH),
        (f"<action>{NORTH}</action>\n<reasoning>Fire follows {SOUTH}</reasoning>\n", NORTH),
        (f"<think>{NORTH}<reasoning>Hm.</reasoning>", None),
        (f"Answer: {NORTH}. Note: {SOUTH} has smoke.", None),
        (f"I already tried {SOUTH} and it failed.", None),
        ("I could wait(), but I will move (to the north).", None),
        (f"Action: {NORTH}\nObservation: {'A long hall. ' * 20}\nAction: {SOUTH}", None),
        (f"{SOUTH}\n{NORTH} is better.", None),
        (f"{NORTH}\nOn the next turn I will {SOUTH}.", None),
        (f"{NORTH}\nIf that fails, I'll wait().", None),
        (f"{NORTH}\nThat saves me having to wait().", None),
        (f"I will {NORTH}. I could also wait().", None),
        (f"Options:\n{SOUTH}\nwait()\nI'll go with {NORTH}.", NORTH),
        (f"1. {SOUTH}: smoke.\n2. wait(): might be slow.\n\n**{NORTH}**", NORTH),
        (f"If I {SOUTH} I might burn, so {NORTH}", NORTH),
        ("move(direction='north', avoid='south')", None),
        ("move(anywhere but north)", None),
        ("move(direction='north if safe')", None),
        ("That is the move (north is blocked)", None),
        ("It is hard to wait (the fire spreads)", None),
        ('{"avoid": {"action": "wait"}}', None),
        (f"<tool_call>{tool('fly', {'then': 'wait()'})}</tool_call>", None),
        (f"<|python_start|>[fly(to='moon'), {NORTH}]<|python_end|>", None),
        (f"{SOUTH} <tool_call>", None),
    ],
)
def test_what_is_one_clear_action(text, expected):
    assert read(PYRE, text) == (expected and PYRE.parse_action(expected))


@pytest.mark.parametrize(
    ("text", "action"),
    [("<answer>down</answer>", 1), ("\\boxed{Up}", 0), ("\u201cdown\u201d", 1), ("Avoid: down", None), ("pass()", 2)],
)
def test_a_simple_worlds_bare_names(text, action):
    assert read(load_world(Lift), text) == action


@pytest.mark.parametrize(("opens", "closes"), THOUGHTS)
def test_a_text_environment_gets_the_answer_without_the_thought(opens, closes):
    world = load_world(RECALL)
    assert world.action_text(read(world, f"{opens}Red?{closes}\\boxed{{Blue}}")) == "\\boxed{Blue}"


def test_no_input_raises():
    assert fuzz(worlds(), count=300, seed=0).inputs == 300 * len(worlds())


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    harmony = ["<|start|>", "<|end|>", "<|channel|>", "<|message|>", "<|return|>", "<|call|>", "<|constrain|>"]
    others = ["[THINK]", "[/THINK]", "[TOOL_CALLS]", "[ARGS]", "<|channel>", "<channel|>", '<|"|>', "<|im_end|>"]
    tokenizer.add_tokens([*harmony, *others, "<|tool_call>", "<tool_call|>"], special_tokens=True)
    return tokenizer


@pytest.mark.parametrize(
    ("prompt_end", "text", "expected"),
    [
        ("", f"<|channel|>final<|message|>{NORTH}<|end|>", NORTH),
        ("", f"<|channel|>analysis<|message|>{NORTH}<|end|>", None),
        ("", f"[THINK]{NORTH}", None),
        ("", f"[THINK]{SOUTH}[/THINK]" + MARKED["mistral, new"]("move", {"direction": "north"}), NORTH),
        ("", MARKED["gemma 4"]("move", {"direction": "north"}), NORTH),
        ("<|channel>thought\n", NORTH, None),
        ("<|channel>thought\n<channel|>", NORTH, NORTH),
        ("<think>\n", NORTH, None),
        ("Do you think so? Assistant:", NORTH, NORTH),
    ],
)
def test_marks_that_are_special_tokens_survive_decoding(tokenizer, prompt_end, text, expected):
    ids = tokenizer.encode(text + "<|im_end|>", add_special_tokens=False)
    answer = AnswerReader(tokenizer, f"Act.{prompt_end}").read(Prompt(PYRE, ""), ids)
    assert (answer.text, PYRE.action_text(answer.action) if answer.readable else None) == (text, expected)


def test_a_token_that_only_ends_the_turn_is_dropped(tokenizer):
    assert AnswerReader(tokenizer, "").text(tokenizer.encode("wait()<|end|>", add_special_tokens=False)) == "wait()"


def test_tool_calls_and_thoughts_as_every_template_of_trl_writes_them(tokenizer):
    import trl

    question, written = [{"role": "user", "content": "Act."}], set()
    actions = [("flood", "order", {"evacuate": {"A": 3}}), ("pyre", "move", {"direction": "west"})]
    for path in sorted((Path(trl.__file__).parent / "chat_templates").glob("*.jinja")):
        template = path.read_text()
        if "training" in path.name or "tool_calls" not in template:
            continue
        for name, verb, arguments in actions:
            world = next(world for world in worlds() if world.name == name)
            thought = dict.fromkeys(("thinking", "reasoning_content"), "wait()")
            # Some templates take the arguments as a string.
            for form in (arguments, json.dumps(arguments)):
                calls = [{"id": "a1b2c3d4e", "type": "function", "function": {"name": verb, "arguments": form}}]
                reply = {"role": "assistant", "content": "", "tool_calls": calls, **thought}
                try:
                    whole = tokenizer.apply_chat_template([*question, reply], chat_template=template, tokenize=False)
                except (TypeError, TemplateError):
                    continue
                if verb in (text := whole.rpartition("Act.")[2]):
                    assert read(world, text) == world.parse_action(call(verb, arguments)), (path.name, text)
                    written.add(path.name)
                break
    assert len(written) > 50


def test_a_reply_goes_into_the_history_without_its_channels():
    writer = PromptWriter(PYRE, PromptSettings(answers="free", history="all"))
    episodes = PYRE.reset([0], "easy")
    rows = episodes.running()
    [prompt] = writer.prompts(episodes, rows, writer.views(episodes, rows))
    text = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>wait()"
    writer.remember(episodes, rows, [read_free(prompt, text)])
    episodes.step(rows, [PYRE.idle_action])
    [prompt] = writer.prompts(episodes, rows, writer.views(episodes, rows))
    assert (
        prompt.messages[-2] == {"role": "assistant", "content": final_answer(text)} and final_answer(text) == "wait()"
    )


@pytest.mark.parametrize(
    ("world", "typed", "played"),
    [
        ("pyre", "u\nWAIT", ["look(direction='north')", "wait()"]),
        ("flood", "Feed", ["order(send_food={'A': 50})"]),
        # The second A is no longer on offer, and must not be taken for a.
        ("epidemic", "Ash\nA\nA\na", [f"{verb}(district_id=0)" for verb in ("allocate", "restrict", "test")]),
    ],
)
def test_typed_labels(cli, monkeypatch, world, typed, played):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed + "\n"))
    _, output, _ = cli("play", "--world", world, "--json")
    assert [json.loads(line)["action"] for line in output.splitlines()] == played


@pytest.mark.parametrize(
    ("unreadable", "advised", "other"), [(1, "max_tokens", "entropy"), (0, "entropy", "max_tokens")]
)
def test_the_advice_on_flat_groups_follows_their_cause(unreadable, advised, other):
    warnings = []
    row = {"step": 1, "loss": 0.0, "grad_norm": 0.0, "flat_group_share": 1.0, "unreadable_share": unreadable}
    Guards(GuardSettings(window=1), warnings.append).check(row)
    [warning] = warnings
    assert advised in warning and other not in warning


@pytest.mark.parametrize("reasoning", [[], ["--reasoning"]])
def test_bare_calls_under_a_request_for_reasoning_are_warned_of(cli, tmp_path, reasoning):
    options = ["--policy", "explorer", "--format", "sft", "--answers", "free", "--episodes", 1, "--difficulty", "easy"]
    status, _, error = cli("rollout", *options, "--out", tmp_path / "set", *reasoning)
    assert (status, "bare calls" in error) == (0, bool(reasoning))
