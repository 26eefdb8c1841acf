"""What leaves the project: an adapter's folder and a merged model, in plain transformers."""

import json
import re
import shutil

import numpy as np
import pytest
import torch
from filelock import FileLock
from peft import LoraConfig, PeftModel, PromptTuningConfig, get_peft_model
from safetensors.torch import load_file
from tiny import disturb_adapter
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig, GenerationConfig

from pyre_sim import load_world
from rollout import load_policy
from rollout.export import folder as export_folder
from rollout.output import durable
from rollout.policies import saved_model
from rollout.policies.adapter_folder import complete_adapter
from rollout.prompts.settings import PromptSettings
from rollout.sampling.models import load_model

WORLD, ROWS = load_world(), np.arange(3)
IDS = torch.arange(5, 45)[None]
PROMPT = PromptSettings(style="lean", memory="trail", answers="free", max_tokens=4, system="Get out.")
NF4 = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_use_double_quant": True}


def logprobs(model):
    with torch.no_grad():
        return model.eval()(IDS).logits.float().log_softmax(-1)


def gap(folder, expected):
    return (logprobs(AutoModelForCausalLM.from_pretrained(folder)) - expected).abs().max().item()


def save_adapter(base, folder, size=0.05, loading=None, **lora):
    """Returns its log-probabilities."""
    config = LoraConfig(**{"r": 4, "target_modules": "all-linear", "task_type": "CAUSAL_LM", **lora})
    model = get_peft_model(load_model(str(base), False, **loading or {}), config)
    disturb_adapter(model, size)
    model.save_pretrained(folder, save_embedding_layers=False)
    complete_adapter(folder, model, AutoTokenizer.from_pretrained(base), PROMPT)
    return logprobs(model)


def changed_base(tiny_model, folder, change):
    shutil.copytree(tiny_model, folder)
    (folder / "model.safetensors").unlink()
    change(tiny_model).save_pretrained(folder)
    return folder


def reported(output):
    """The mean difference from the adapter, and the untrained model's."""
    return [float(figure) for figure in re.findall(r"by (\S+) on average", output)]


@pytest.mark.parametrize("part", ["adapter", "best_adapter", "checkpoints/step-4"])
def test_an_adapters_folder_loads_in_plain_transformers(trained_run, tiny_model, part):
    folder, base = trained_run / part, AutoModelForCausalLM.from_pretrained(tiny_model)
    untrained, expected = logprobs(base), logprobs(PeftModel.from_pretrained(base, folder))
    assert gap(folder, expected) < 1e-5 < 0.01 < gap(folder, untrained)
    ours, original = map(AutoTokenizer.from_pretrained, (folder, tiny_model))
    messages = [{"role": "user", "content": WORLD.goal}]
    assert ours.apply_chat_template(messages) == original.apply_chat_template(messages)


def test_an_adapter_with_several_chat_templates_can_replace_an_earlier_one(tiny_model, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    tokenizer.chat_template = templates = {"default": tokenizer.chat_template, "tool_use": "tools"}
    for _ in range(2):
        with durable.replacing(tmp_path / "best") as staged:
            staged.mkdir()
            complete_adapter(staged, load_model(str(tiny_model), False), tokenizer, PROMPT)
    assert AutoTokenizer.from_pretrained(tmp_path / "best").chat_template == templates


def test_a_run_exports_to_a_model_with_the_adapters_probabilities(cli, trained_run, tiny_model, tmp_path):
    out = tmp_path / "new" / "merged"
    status, output, error = cli("export", trained_run, "--out", out)
    assert (status, "warning" in error) == (0, False)
    assert gap(out, logprobs(AutoModelForCausalLM.from_pretrained(trained_run / "adapter"))) < 1e-4
    assert AutoTokenizer.from_pretrained(out).chat_template == AutoTokenizer.from_pretrained(tiny_model).chat_template
    assert GenerationConfig.from_pretrained(out) == GenerationConfig.from_pretrained(tiny_model)
    merged, untrained = reported(output)
    assert merged < 1e-5 < 0.01 < untrained
    assert [path.name for path in out.parent.iterdir()] == ["merged"]
    assert not list(out.glob("adapter*"))


def test_an_export_is_prompted_and_loaded_as_it_was_written(cli, tiny_model, tmp_path, monkeypatch, capsys):
    save_adapter(tiny_model, tmp_path / "adapter")
    assert cli("export", tmp_path / "adapter", "--out", tmp_path / "merged")[0] == 0
    # Such a machine would otherwise round the merged weights while loading them.
    monkeypatch.setattr(saved_model, "has_native_bf16", lambda: True)
    policies = load_policy(tmp_path / "merged", WORLD), load_policy(tmp_path / "adapter", WORLD, precision="float32")
    assert policies[0].writer.settings == PROMPT
    assert "warning" not in capsys.readouterr().err
    ours, theirs = ([a for [a] in policy.answers(WORLD.reset(ROWS, "hard"), ROWS, 1)] for policy in policies)
    for answer, expected in zip(ours, theirs, strict=True):
        assert (answer.request, answer.completion.ids) == (expected.request, expected.completion.ids)
        assert answer.completion.logprobs == pytest.approx(expected.completion.logprobs, abs=1e-4)


def test_a_model_without_prompt_settings_is_not_prompted_silently(tiny_model, capsys):
    load_policy(tiny_model, WORLD)
    assert re.search("no prompt_settings.json.* brief .* choice", capsys.readouterr().err)
    load_policy(tiny_model, WORLD, prompt={"style": "brief", "answers": "choice"})
    assert "warning" not in capsys.readouterr().err


def test_no_prompt_settings_are_made_up_for_an_adapter_without_any(cli, tiny_model, tmp_path):
    save_adapter(tiny_model, tmp_path / "adapter")
    (tmp_path / "adapter/prompt_settings.json").unlink()
    status, _, error = cli("export", tmp_path / "adapter", "--out", tmp_path / "merged", "--check", 0)
    assert (status, "no prompt_settings.json" in error) == (0, True)
    assert not (tmp_path / "merged/prompt_settings.json").exists()


@pytest.mark.parametrize(("precision", "warned"), [("float32", False), ("bfloat16", True)])
def test_rounding_a_small_update_away_is_measured_and_said(cli, tiny_model, tmp_path, precision, warned):
    base = changed_base(tiny_model, tmp_path / "base", lambda name: load_model(str(name), bf16=True))
    save_adapter(base, tmp_path / "adapter", size=1e-4)
    _, output, error = cli("export", tmp_path / "adapter", "--out", tmp_path / "merged", "--precision", precision)
    merged, untrained = reported(output)
    assert (merged > untrained / 10, "--precision float32" in error) == (warned, warned)
    stored = load_file(tmp_path / "merged/model.safetensors")
    assert {weight.dtype for weight in stored.values()} == {getattr(torch, precision)}
    assert f"--dtype {precision}" in output


@pytest.mark.parametrize("stored_quantised", [False, True])
def test_a_qlora_adapter_is_merged_into_the_dequantised_base(cli, tiny_model, tmp_path, stored_quantised):
    def quantised(name):
        return AutoModelForCausalLM.from_pretrained(name, quantization_config=BitsAndBytesConfig(**NF4))

    base = changed_base(tiny_model, tmp_path / "base", quantised) if stored_quantised else tiny_model
    loading = {} if stored_quantised else {"quantization_config": NF4}
    expected = save_adapter(base, tmp_path / "adapter", loading=loading)
    status, output, _ = cli("export", tmp_path / "adapter", "--out", tmp_path / "merged")
    assert (status, "dequantised from nf4" in output, reported(output)[0] < 1e-5) == (0, True, True)
    assert "quantization_config" not in json.loads((tmp_path / "merged/config.json").read_text())
    assert gap(tmp_path / "merged", expected) < 1e-4


@pytest.mark.filterwarnings("ignore:.*tie")
@pytest.mark.parametrize(
    ("lora", "stays_tied"),
    [
        ({"use_dora": True}, True),
        ({"layer_replication": [(0, 2), (1, 2)]}, True),
        ({"target_modules": ["lm_head", "q_proj"]}, False),
    ],
)
def test_shared_weights_are_merged_apart(cli, tiny_model, tmp_path, lora, stays_tied):
    def tied(name):
        config = load_model(str(name), False).config
        config.tie_word_embeddings = True
        return AutoModelForCausalLM.from_config(config)

    expected = save_adapter(changed_base(tiny_model, tmp_path / "base", tied), tmp_path / "adapter", **lora)
    assert cli("export", tmp_path / "adapter", "--out", tmp_path / "merged", "--check", 0)[0] == 0
    assert gap(tmp_path / "merged", expected) < 1e-4
    assert json.loads((tmp_path / "merged/config.json").read_text())["tie_word_embeddings"] == stays_tied


def test_a_folder_with_files_is_left_alone_and_an_empty_one_is_used(cli, trained_run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for out in (tmp_path, tmp_path / "notes.txt"):
        status, _, error = cli("export", trained_run, "--out", out)
        assert (status, "pick another --out" in error) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    (tmp_path / "empty").mkdir()
    assert cli("export", trained_run, "--out", tmp_path / "empty", "--check", 0)[0] == 0
    assert (tmp_path / "empty/model.safetensors").exists()


def test_a_write_that_fails_leaves_nothing(cli, trained_run, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(export_folder, "write_loading", fail)
    assert cli("export", trained_run, "--out", tmp_path / "merged")[0] == 1
    assert list(tmp_path.iterdir()) == []


def test_two_exports_cannot_write_one_folder(cli, trained_run, tmp_path):
    with FileLock(tmp_path / ".merged.lock"):
        status, _, error = cli("export", trained_run, "--out", tmp_path / "merged")
    assert (status, "another process" in error) == (2, True)


def test_what_cannot_be_exported_is_refused(cli, trained_run, tiny_model, tmp_path):
    tuning = PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    get_peft_model(load_model(str(tiny_model), False), tuning).save_pretrained(tmp_path / "prompt")
    refused = {
        "no adapter to merge": [tiny_model],
        "neither a folder nor a Hub id": [tmp_path / "absent"],
        "changes no weights": [tmp_path / "prompt"],
        "unknown precision": [trained_run, "--precision", "int4"],
        "--check must be": [trained_run, "--check", -1],
        "--check 0": [trained_run, "--world", "nowhere"],
    }
    for message, arguments in refused.items():
        status, _, error = cli("export", *arguments, "--out", tmp_path / "merged")
        assert (status, message in error) == (2, True), error
    assert [path.name for path in tmp_path.iterdir()] == ["prompt"]
