"""Training on a quantised base, and using the adapter afterwards, with the real bitsandbytes."""

import json
import re
import shutil

import bitsandbytes
import numpy as np
import pytest
import torch
from huggingface_hub import constants
from peft import PeftModel
from safetensors.torch import load_file
from tiny import build_learner, disturb_adapter, metrics, plain_logprobs, same_weights
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

from pyre_rl.cli import main
from pyre_sim import UsageError, load_world
from rollout import load_policy
from rollout.policies import saved_model
from rollout.policies.adapter_folder import LOADING_FILE
from rollout.policies.loading import identify
from rollout.sampling import quantisation
from rollout.sampling.models import load_model
from train.config.loading import load_config
from train.config.task import make_task
from train.runs.folder import RunFolder
from train.runs.model_card import model_card

WORLD, ROWS = load_world(), np.arange(4)
NF4 = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_use_double_quant": True}
KEY = "trainer.model_init_kwargs.quantization_config"


def asking_for(config):
    return f"{KEY}={json.dumps(config)}"


@pytest.fixture(scope="module")
def qlora_run(tiny_config, tmp_path_factory):
    out = tmp_path_factory.mktemp("qlora") / "run"
    settings = [asking_for(NF4), "evaluation.episodes=3", "evaluation.validate_every=2", "trainer.save_steps=2"]
    main(["train", str(tiny_config), "--out", str(out), "--set", *settings])
    return out


def by_hand(base, adapter, config=None):
    options = {"quantization_config": BitsAndBytesConfig(**config)} if config else {}
    model = AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32, **options)
    quantisation.keep_weights_trainable(model)
    return PeftModel.from_pretrained(model, adapter)


def largest_gap(policy, model):
    answers = [answer for group in policy.answers(WORLD.reset(ROWS, "hard"), ROWS, 3) for answer in group]
    expected = [plain_logprobs(model, a.request.prompt_ids, a.completion.ids, a.request.allowed_ids) for a in answers]
    return np.abs(np.concatenate(expected) - np.concatenate([a.completion.logprobs for a in answers])).max()


@pytest.mark.parametrize("part", ["", "best_adapter", "checkpoints/step-2"])
@pytest.mark.parametrize("prompt", [{}, {"answers": "free"}])
def test_an_adapter_is_evaluated_on_the_base_that_it_trained_on(qlora_run, tiny_model, part, prompt):
    policy, adapter = load_policy(qlora_run / part, WORLD, prompt=prompt), qlora_run / (part or "adapter")
    assert largest_gap(policy, by_hand(tiny_model, adapter, NF4)) < 1e-4
    assert largest_gap(policy, by_hand(tiny_model, adapter)) > 0.02


def test_eval_repeats_the_runs_own_evaluation(cli, qlora_run):
    [trained] = json.loads((qlora_run / "eval.json").read_text())["trained"]
    result = json.loads(cli("eval", "--policy", qlora_run, "--difficulty", "extreme", "--episodes", 3, "--json")[1])
    assert (result["rubrics"], result["decoding"]["precision"]) == (trained["rubrics"], "float32+nf4")
    assert max(row["sampler_gap"] for row in metrics(qlora_run)) < 1e-4


def test_a_resumed_run_ends_with_the_same_weights(cli, qlora_run, tmp_path):
    run = shutil.copytree(qlora_run, tmp_path / "run")
    shutil.rmtree(run / "checkpoints/step-4")
    shutil.rmtree(run / "adapter")
    assert cli("train", "--resume", "--out", run)[0] == 0
    assert same_weights(run / "adapter", qlora_run / "adapter")


@pytest.mark.parametrize("part", ["adapter", "checkpoints/step-2"])
def test_a_run_of_the_first_release_is_known_by_its_config(qlora_run, tiny_model, tmp_path, part):
    adapter = shutil.copytree(qlora_run, tmp_path / "run") / part
    (adapter / LOADING_FILE).unlink()
    assert largest_gap(load_policy(adapter, WORLD, precision="float32"), by_hand(tiny_model, adapter, NF4)) < 1e-4


def test_a_pushed_adapter_is_evaluated_and_exported_by_its_id(cli, hub, qlora_run, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}")
    assert cli("push", shutil.copytree(qlora_run, tmp_path / "run"), "--repo-id", "team/qlora")[0] == 0
    assert cli("export", "team/qlora", "--out", tmp_path / "merged", "--check", 0)[0] == 0
    # As the first release would have pushed it.
    hub.add(
        "team/older", {name: data for name, data in hub.repos["team/qlora"]["files"].items() if name != LOADING_FILE}
    )
    trained = by_hand(tiny_model, qlora_run / "adapter", NF4)
    for name in ("team/qlora", "team/older", tmp_path / "merged"):
        assert largest_gap(load_policy(name, WORLD, precision="float32"), trained) < 1e-4


def test_the_base_is_quantised_from_the_precision_of_training(qlora_run, monkeypatch):
    monkeypatch.setattr(saved_model, "has_native_bf16", lambda: True)
    assert load_policy(qlora_run, WORLD).sampler.model.dtype == torch.float32


def test_small_updates_are_kept_in_bfloat16(cli, tiny_config, tmp_path):
    trainer = "trainer={bf16: true, learning_rate: 2e-5, max_steps: 2, save_steps: 1}"
    assert cli("train", tiny_config, "--out", tmp_path, "--set", trainer, asking_for(NF4))[0] == 0
    before, after = (load_file(tmp_path / f"checkpoints/step-{step}/adapter_model.safetensors") for step in (1, 2))
    assert torch.cat([(before[name] != after[name]).flatten() for name in before]).float().mean() > 0.95


def test_eight_bits_train_and_are_recorded(cli, tiny_config, tmp_path):
    settings = [asking_for({"load_in_8bit": True}), "trainer.max_steps=2"]
    assert cli("train", tiny_config, "--out", tmp_path, "--set", *settings)[0] == 0
    assert all(row["grad_norm"] > 0 for row in metrics(tmp_path))
    layers = load_policy(tmp_path, WORLD).sampler.model.modules()
    assert sum(isinstance(layer, bitsandbytes.nn.Linear8bitLt) for layer in layers) == 14


def test_sampling_does_not_cut_the_gradient_on_a_cpu_with_bfloat16(tiny_config, tmp_path, monkeypatch):
    def gradient():
        model = build_learner(tiny_config, tmp_path, asking_for(NF4)).trainer.model
        disturb_adapter(model)
        ids = torch.arange(8)[None]
        with torch.no_grad():
            model.eval()(ids)
        model.train()(ids).logits.square().mean().backward()
        return next(weight.grad for name, weight in model.named_parameters() if "lora_A" in name)

    torch.manual_seed(0)
    expected = gradient()
    monkeypatch.setattr(bitsandbytes.nn.modules, "has_avx512bf16", lambda: True)
    torch.manual_seed(0)
    assert torch.equal(gradient(), expected)


def test_a_run_from_the_adapter_quantises_alike_unless_told_otherwise(qlora_run, tiny_config, tmp_path, capsys):
    learner = build_learner(tiny_config, tmp_path, f"adapter={qlora_run}")
    assert quantisation.quantisation_of(learner.trainer.model).stored() == NF4
    assert "differs" not in capsys.readouterr().err
    config = make_task(load_config(tiny_config, [f"adapter={qlora_run}", asking_for(None)])).config
    assert config.trainer["model_init_kwargs"] == {"quantization_config": None}
    assert "this run's differs" in capsys.readouterr().err


def test_quantisation_is_part_of_a_policys_identity(qlora_run, tmp_path):
    copy = shutil.copytree(qlora_run / "adapter", tmp_path / "adapter")
    identity = identify(str(qlora_run / "adapter"), WORLD)
    assert identify(str(copy), WORLD) == identity
    (copy / LOADING_FILE).unlink()
    assert identify(str(copy), WORLD) != identity


def test_the_cards_snippet_loads_the_quantised_base(qlora_run):
    card, names = model_card(RunFolder(qlora_run), str(qlora_run / "adapter")), {}
    exec(re.findall(r"```python\n(.*?)```", card, re.DOTALL)[-1], names)
    assert quantisation.quantisation_of(names["model"]).stored() == NF4
    assert "QLoRA" in card


@pytest.mark.parametrize("options", [{"sampler": "vllm"}, {"vllm_server": "http://127.0.0.1:9"}])
def test_vllm_is_refused_by_name(qlora_run, options):
    with pytest.raises(UsageError, match=r"quantise.*pyre-rl export"):
        load_policy(qlora_run, WORLD, **options)


def test_a_machine_that_would_pick_vllm_uses_transformers(qlora_run, monkeypatch, capsys):
    monkeypatch.setattr(saved_model, "wants_vllm", lambda *_: (True, "there is a GPU and vLLM is installed"))
    assert load_policy(qlora_run, WORLD).sampler.name == "transformers"
    assert re.search("Sampling with transformers, because .*quantise", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (asking_for({"load_in_4bits": True}), "Did you mean 'load_in_4bit'"),
        (asking_for({}), "exactly one of"),
        (asking_for({"load_in_4bit": True, "load_in_8bit": True}), "exactly one of"),
        (asking_for(NF4 | {"bnb_4bit_quant_type": "int4"}), "nf4"),
        (asking_for(NF4 | {"bnb_4bit_compute_dtype": "bf16"}), "bfloat16"),
        (asking_for({"quant_method": "gptq", "bits": 4}), "bitsandbytes"),
        (asking_for("nf4"), "must be a mapping"),
        ("trainer.model_init_kwargs.load_in_4bit=true", "belongs inside"),
    ],
)
def test_a_bad_config_is_refused_before_anything_is_written(cli, tiny_config, tmp_path, setting, message):
    status, _, error = cli("train", tiny_config, "--out", tmp_path / "run", "--set", setting)
    assert (status, message in error, (tmp_path / "run").exists()) == (2, True, False), error


def test_a_missing_bitsandbytes_is_named_before_the_model_is_looked_for(monkeypatch):
    monkeypatch.setattr(quantisation, "find_spec", lambda _: None)
    with pytest.raises(UsageError, match="'qlora' extra"):
        load_model("no/such-model", False, quantization_config=NF4)


def test_a_newer_record_is_refused(qlora_run, tmp_path):
    adapter = shutil.copytree(qlora_run / "adapter", tmp_path / "adapter")
    (adapter / LOADING_FILE).write_text('{"format_version": 2}')
    with pytest.raises(UsageError, match="format version 2"):
        load_policy(adapter, WORLD)
