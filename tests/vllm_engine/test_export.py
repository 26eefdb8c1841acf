"""A merged model on the real vLLM engine."""

import json

import numpy as np
import pytest
from test_engine import Server
from tiny import plain_logprobs
from transformers import AutoModelForCausalLM

from pyre_rl.cli import main
from pyre_sim import load_world
from rollout import load_policy

WORLD, ROWS = load_world(), np.arange(4)
FREE = {"answers": "free", "max_tokens": 6}


@pytest.fixture(scope="module")
def served(trained_run, tmp_path_factory):
    home = tmp_path_factory.mktemp("export")
    main(["export", str(trained_run), "--out", str(home / "merged"), "--check", "0"])
    server = Server(home / "merged", home / "log")
    try:
        server.start()
        yield server
    finally:
        server.kill()


def answers(policy, count):
    return [answer for group in policy.answers(WORLD.reset(ROWS, "hard"), ROWS, count) for answer in group]


@pytest.mark.parametrize("prompt", [{}, FREE])
def test_vllm_gives_a_merged_model_the_adapters_probabilities(served, trained_run, tiny_model, prompt):
    sampled = answers(load_policy(served.model, WORLD, prompt=prompt, vllm_server=served.url), 4)

    def largest_gap(folder):
        model = AutoModelForCausalLM.from_pretrained(folder)
        plain = [plain_logprobs(model, a.request.prompt_ids, a.completion.ids, a.request.allowed_ids) for a in sampled]
        return np.abs(np.concatenate(plain) - np.concatenate([a.completion.logprobs for a in sampled])).max()

    assert largest_gap(trained_run / "adapter") < 1e-3 < 0.1 < largest_gap(tiny_model)


def test_as_an_openai_endpoint_it_gives_the_adapters_answers(served, trained_run):
    options = {"prompt": FREE | {"style": "brief"}, "temperature": 0}
    remote = load_policy(f"{served.url}/v1", WORLD, **options)
    local = load_policy(trained_run, WORLD, precision="float32", sampler="transformers", **options)
    # vLLM holds back the bytes of an unfinished character.
    served_texts, own_texts = ([a.text.rstrip("\ufffd") for a in answers(policy, 1)] for policy in (remote, local))
    assert served_texts == own_texts


def test_eval_on_the_server_repeats_the_adapters_episodes(cli, served, trained_run):
    def rubrics(*policy):
        return json.loads(cli("eval", "--policy", *policy, "--difficulty", "extreme", "--episodes", 2, "--json")[1])[
            "rubrics"
        ]

    assert rubrics(served.model, "--vllm-server", served.url) == rubrics(trained_run, "--precision", "float32")
