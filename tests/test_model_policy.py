from collections import Counter
from math import exp

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from tiny import plain_logprobs

from pyre_sim import UsageError, load_world
from rollout import evaluate, load_policy
from rollout.policies import saved_model
from rollout.prompts.settings import PromptSettings
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.base import Completion
from rollout.sampling.models import load_model, load_tokenizer

WORLD = load_world()
ROWS = np.arange(6)
FREE = {"answers": "free", "max_tokens": 8}


def policy_of(model, temperature=1.0, **prompt):
    return load_policy(model, WORLD, prompt=prompt, temperature=temperature, precision="float32")


def episodes():
    return WORLD.reset(ROWS, "hard")


@pytest.mark.parametrize("temperature", [0.6, 1.0])
@pytest.mark.parametrize("prompt", [{}, {"style": "narrative"}, FREE])
def test_reported_logprobs_are_the_models_own(tiny_model, prompt, temperature):
    policy = policy_of(tiny_model, temperature, **prompt)
    # A third of the vocabulary ends an answer, so that rows leave the batch at different steps.
    policy.decoding = policy.decoding._replace(stop_ids=tuple(range(0, 1000, 3)))
    groups = policy.answers(episodes(), ROWS, 5)
    for group in groups:
        for answer in group:
            ids, logprobs = answer.completion
            expected = plain_logprobs(
                policy.sampler.model, group[0].request.prompt_ids, ids, group[0].request.allowed_ids, temperature
            )
            assert logprobs == pytest.approx(expected, abs=1e-4)
            assert all(token % 3 for token in ids[:-1])
    lengths = {len(answer.completion.ids) for group in groups for answer in group}
    assert len(lengths) > 3 if prompt is FREE else lengths == {1}


@pytest.mark.parametrize("prompt", [{}, FREE | {"max_tokens": 1}])
def test_draws_follow_the_reported_probabilities(tiny_model, prompt):
    [group] = policy_of(tiny_model, 0.3, **prompt).answers(episodes(), ROWS[:1], 4000)
    counts = Counter((answer.completion.ids[0], round(answer.completion.logprobs[0], 3)) for answer in group)
    assert len(counts) > 2
    for (_, logprob), count in counts.items():
        assert count / 4000 == pytest.approx(exp(logprob), abs=0.03)


def test_choices_cover_all_four_kinds_of_action(tiny_model):
    groups = policy_of(tiny_model, 5.0).answers(WORLD.reset(range(20), "hard"), np.arange(20), 30)
    kinds = {WORLD.action_text(answer.action).split("(")[0] for group in groups for answer in group}
    assert kinds == {"move", "door", "look", "wait"}


@pytest.mark.parametrize("prompt", [{}, FREE])
def test_an_answer_does_not_depend_on_the_batch(tiny_model, prompt):
    together = policy_of(tiny_model, **prompt).answers(episodes(), ROWS, 3)
    [alone] = policy_of(tiny_model, **prompt).answers(episodes(), ROWS[4:5], 3)
    assert [a.completion.ids for a in alone] == [a.completion.ids for a in together[4]]


@pytest.mark.parametrize("prompt", [{}, FREE])
def test_a_prompt_is_read_once_for_its_whole_group(tiny_model, prompt):
    policy, read = policy_of(tiny_model, **prompt), []
    policy.sampler.model.get_input_embeddings().register_forward_hook(lambda _, ids, __: read.append(ids[0].numel()))
    [group] = policy.answers(episodes(), ROWS[:1], 8)
    written = [tuple(answer.completion.ids) for answer in group]
    starts = {ids[:length] for ids in written for length in range(1, len(ids))}
    assert sum(read) == len(group[0].request.prompt_ids) + len(starts)


def test_temperature_zero_takes_the_likeliest(tiny_model):
    policy = policy_of(tiny_model, 0)
    for group in policy.answers(episodes(), ROWS, 2):
        prompt, allowed, _ = group[0].request
        best = max(allowed, key=lambda token: plain_logprobs(policy.sampler.model, prompt, [token]))
        assert [answer.completion.ids for answer in group] == [[best], [best]]


def test_a_free_prompt_is_the_chat_template_token_for_token(tiny_model):
    policy = policy_of(tiny_model, **FREE, style="narrative", memory="none")
    [group] = policy.answers(episodes(), ROWS[:1], 1)
    request = f"{WORLD.call_guide} Reply with one call, like move(direction='north')"
    messages = [
        {"role": "system", "content": WORLD.goal},
        {"role": "user", "content": f"{episodes().observation(0)['narrative']}\n{request}"},
    ]
    expected = policy.writer.tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    assert list(group[0].request.prompt_ids) == expected


def test_an_unreadable_answer_waits_and_is_counted(tiny_model):
    result = evaluate(WORLD, policy_of(tiny_model, answers="free", max_tokens=1), "extreme", 3)
    waiting = evaluate(WORLD, load_policy("wait", WORLD), "extreme", 3)
    assert result["unreadable_share"] == 1
    assert result["rubrics"] == waiting["rubrics"]


def test_a_thought_opened_by_the_template_must_close(tiny_model):
    tokenizer = load_tokenizer(str(tiny_model))
    tokenizer.chat_template += "{% if enable_thinking %}<think>\n{% endif %}"
    writer = PromptEncoder(WORLD, PromptSettings(answers="free", reasoning=True), tokenizer)
    [view] = episodes().views(ROWS[:1], "brief", "map")

    def read(text):
        return writer.read(view, writer.prompt(view), None, Completion(tokenizer.encode(text), []))

    assert not read("perhaps move(direction='east') or").readable
    assert read("not wait()</think>move(direction='east')").action == WORLD.parse_action("move(east)")


def test_a_tokenizer_without_one_token_labels_is_refused(tiny_model, monkeypatch):
    monkeypatch.setattr(WORLD, "labels", (*WORLD.labels, "zigzagging"))
    with pytest.raises(UsageError, match="no single token for 'zigzagging'"):
        policy_of(tiny_model)


def saved_adapter(base, folder, **lora):
    config = LoraConfig(r=4, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM", **lora)
    get_peft_model(load_model(str(base), False), config).save_pretrained(folder)
    return folder


@pytest.fixture
def engines(monkeypatch):
    """The arguments of each engine that a machine with vLLM would have started."""
    started = []
    monkeypatch.setattr(saved_model, "wants_vllm", lambda asked, _: (asked is not False, "it is there"))
    monkeypatch.setattr(saved_model, "start_engine", lambda *given, **_: started.append(given))
    return started


def test_an_adapter_that_vllm_cannot_run_falls_back_or_is_refused(tiny_model, tmp_path, engines, capsys):
    adapter = saved_adapter(tiny_model, tmp_path, use_dora=True)
    assert load_policy(adapter, WORLD).sampler.name == "transformers"
    assert "because vLLM cannot run an adapter with lora.use_dora" in capsys.readouterr().err
    for options in ({"sampler": "vllm"}, {"vllm_server": "http://127.0.0.1:9"}):
        with pytest.raises(UsageError, match="use_dora"):
            load_policy(adapter, WORLD, **options)
    assert engines == []


def test_float32_on_a_gpu_is_refused_for_an_adapter_alone(tiny_model, tmp_path, engines, monkeypatch):
    adapter = saved_adapter(tiny_model, tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.raises(UsageError, match="float32 on a GPU"):
        load_policy(adapter, WORLD, precision="float32", sampler="vllm")
    load_policy(tiny_model, WORLD, precision="float32", sampler="vllm")
    assert engines == [(str(tiny_model), None, "float32", None, 0)]


def test_the_engine_has_room_for_an_adapters_largest_rank(tiny_model, tmp_path, engines):
    load_policy(saved_adapter(tiny_model, tmp_path, rank_pattern={"v_proj": 24}), WORLD)
    assert [given[-1] for given in engines] == [24]
