"""Every chat template that TRL ships gets the whole prompt to the model, in training as in evaluation."""

import shutil
from importlib.resources import files
from itertools import product

import pytest
from test_warm_start import IN_THE_SCENARIO, make_dataset
from tiny import build_learner

from pyre_sim import load_world
from pyre_sim.errors import UsageError
from rollout.prompts.history import Exchange
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import Prompt
from rollout.prompts.thinking import final_answer, open_thought
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.base import Completion
from rollout.sampling.models import load_tokenizer

WORLD = load_world()
FOLDER = files("trl") / "chat_templates"
TEMPLATES = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir() if path.name.endswith(".jinja")}
CALL = "move(direction='north')"


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return load_tokenizer(str(tiny_model), bos_token="<|start|>")


@pytest.fixture(scope="module")
def view():
    episodes = WORLD.reset([0], "easy")
    return episodes.views(episodes.running(), "brief", "map", True)[0]


def encoder(tokenizer, template, **settings):
    tokenizer.chat_template = TEMPLATES.get(template, template)
    return PromptEncoder(WORLD, PromptSettings(**{"answers": "free", **settings}), tokenizer)


def after_a_turn(prompt, reply):
    return prompt._replace(history=(Exchange("The first view.", "The first view.", reply),))


@pytest.mark.parametrize("name", sorted(TEMPLATES))
def test_a_template_passes_on_every_message_and_the_answer_is_read(name, tokenizer, view):
    for history, reasoning in product((None, 2), (False, True)):
        writer = encoder(tokenizer, name, history=history, reasoning=reasoning)
        usual = after_a_turn(writer.prompt(view), "wait()") if history else writer.prompt(view)
        for prompt in (usual._replace(system=None), usual):
            text = writer.model_text(prompt)
            assert all(message["content"].strip() in text for message in prompt.messages)
            assert "'type': 'text'" not in text
        assert WORLD.goal in text
    ids, mask = writer.example(prompt.messages, [{"role": "assistant", "content": CALL}]).values()
    asked = mask.index(1)
    assert [ids[:asked]] == writer.encode([prompt])
    assert writer.read(view, prompt, None, Completion(ids[asked:], [])).action == WORLD.parse_action(CALL)
    for reply in ("", "<think>hm", "<|channel|>analysis<|message|>hm<|end|><|channel|>final<|message|>wait()"):
        assert WORLD.goal in writer.model_text(after_a_turn(prompt, reply))

    chooser = encoder(tokenizer, name, answers="choice", history=2)
    text = chooser.model_text(after_a_turn(chooser.prompt(view), "wait"))
    assert text.endswith(WORLD.choice_cue)
    assert not open_thought(text.removesuffix(WORLD.choice_cue))


def test_imitation_learns_answers_after_the_prompts_that_evaluation_gives(tiny_model, tmp_path):
    model = shutil.copytree(tiny_model, tmp_path / "model")
    (model / "chat_template.jinja").write_text(TEMPLATES["gemma.jinja"], encoding="utf-8")
    dataset = make_dataset(tmp_path / "data", "--answers", "free", "--episodes", "1")
    settings = [f"model={model}", f"dataset={dataset}", "trainer.bf16=false", *IN_THE_SCENARIO]
    learner = build_learner("warm-start", tmp_path / "run", *settings)
    writer, row = learner.policy.writer, learner.trainer.train_dataset[0]
    asked = row["labels"].count(-100)
    assert [row["input_ids"][:asked]] == writer.encode([Prompt.of_messages(WORLD, row["prompt"])])
    assert writer.tokenizer.decode(row["labels"][asked:]) == row["completion"][0]["content"] + "<end_of_turn>\n"


def test_a_choice_is_made_in_the_final_channel(tokenizer, view):
    writer = encoder(tokenizer, "gptoss.jinja", answers="choice", history=1)
    text = writer.model_text(writer.prompt(view))
    assert final_answer(text).endswith(WORLD.choice_cue)
    assert text.endswith(f"<|channel|>final<|message|>{WORLD.choice_cue}")
    assert "2025-01-01" in text


def test_a_dropped_system_message_opens_the_first_turn(tokenizer, view):
    template = "{% for m in messages if m.role != 'system' %}[{{ m.content }}]{% endfor %}"
    writer = encoder(tokenizer, template)
    prompt = writer.prompt(view)
    assert writer.model_text(prompt) == f"[{WORLD.goal}\n\n{prompt.text}]"


@pytest.mark.parametrize(
    ("template", "history", "message"),
    [
        ("{% for m in messages %}", None, "Unexpected end of template"),
        ("{{ raise_exception('No tools given') }}", None, "No tools given"),
        ("Hello", None, "leaves out the user's message"),
        ("{{ messages[-1].content }}", 2, "leaves out the user's message"),
    ],
)
def test_a_template_that_cannot_carry_the_prompt_is_refused(template, history, message, tokenizer):
    with pytest.raises(UsageError, match=f"chat template .*{message}"):
        encoder(tokenizer, template, history=history)
