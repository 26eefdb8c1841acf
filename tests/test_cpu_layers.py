"""The faster linear layers, and merging, against PEFT's own forward pass."""

import pytest
import torch
from peft import LoraConfig, get_peft_model
from test_prefix_tree import small_model
from tiny import disturb_adapter

from rollout.sampling.adapters import is_plain_lora, merge_plain_lora
from rollout.sampling.cpu_layers import FEW_ROWS, speed_up

ADAPTERS = {
    "plain": {},
    "rslora": {"use_rslora": True},
    "dora": {"use_dora": True},
    "bias": {"lora_bias": True},
    "replicated": {"layer_replication": [[0, 2], [1, 2]]},
    "parameters": {"target_modules": [], "target_parameters": ["q_proj.weight"]},
    "tied head": {"target_modules": ["q_proj", "lm_head"]},
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore:.*lora_bias")


def adapted(kind="llama", **options):
    config = LoraConfig(**{"r": 4, "lora_alpha": 12, "target_modules": "all-linear", **options})
    model = get_peft_model(small_model(kind, tie_word_embeddings=True), config).eval()
    disturb_adapter(model, 0.3)
    return model


def logits(model, length=9):
    return model(torch.arange(2 * length).view(2, length) % 20, use_cache=False).logits


def assert_close(one, other):
    torch.testing.assert_close(one, other, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", ["qwen2", "gpt2"])
@pytest.mark.parametrize("adapter", ["plain", "rslora", "dora", "bias"])
def test_outputs_and_gradients_are_pefts(kind, adapter):
    fast, usual = (adapted(kind, **ADAPTERS[adapter]) for _ in range(2))
    speed_up(fast)
    for model in (fast, usual):
        logits(model).square().mean().backward()
    assert_close(*([part.grad for part in model.parameters() if part.requires_grad] for model in (fast, usual)))
    with torch.no_grad():
        for length in (1, 9, FEW_ROWS):
            assert_close(logits(fast, length), logits(usual, length))
        with fast.disable_adapter(), usual.disable_adapter():
            assert_close(logits(fast), logits(usual))


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_the_layers_below_an_adapter_leave_its_gradient_as_it_was(precision):
    options = {"target_modules": ["q_proj", "up_proj"], "layers_to_transform": [1]}
    fast, usual = (adapted(**options).to(precision) for _ in range(2))
    speed_up(fast)
    gradients = []
    for model in (fast, usual):
        logits(model).float().square().mean().backward()
        gradients.append(torch.cat([part.grad.flatten() for part in model.parameters() if part.requires_grad]).float())
    assert (gradients[0] - gradients[1]).norm() < 10 * torch.finfo(precision).eps * gradients[1].norm()


@pytest.mark.parametrize("adapter", ADAPTERS)
@torch.no_grad()
def test_merging_changes_no_logits(adapter):
    merged, usual = (adapted(**ADAPTERS[adapter]) for _ in range(2))
    merge_plain_lora(merged)
    speed_up(merged.requires_grad_(False))
    assert_close(logits(merged), logits(usual))
    assert sum(map(is_plain_lora, merged.modules())) == {"tied head": 1, "replicated": 14}.get(adapter, 0)


def test_nothing_is_merged_in_bfloat16():
    model = adapted()
    merge_plain_lora(model.bfloat16())
    assert sum(map(is_plain_lora, model.modules())) == 14


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("path", ["packed", "no gradient", "gradient"])
def test_in_bfloat16_a_layer_keeps_a_change_far_below_its_rounding(monkeypatch, bias, path):
    if path == "packed" and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("oneDNN has no bfloat16 on this CPU")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: path == "packed")
    model = adapted("qwen2" if bias else "llama")
    layer, rows = next(filter(is_plain_lora, model.modules())), torch.randn(20_000, model.config.hidden_size).bfloat16()
    layer.base_layer.bfloat16()
    if bias:
        torch.nn.init.normal_(layer.base_layer.bias, std=layer.base_layer(rows).std().item())
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
    true = (rows.float() @ down.T @ up.T * layer.scaling["default"]).detach()
    scale = 3e-4 * layer.base_layer(rows).std() / true.std()
    up.data *= scale
    true *= scale

    def share():
        with torch.set_grad_enabled(path == "gradient"):
            change = layer(rows).float() - layer.base_layer(rows).float()
        return ((change * true).sum() / true.square().sum()).item()

    assert share() < 0.5
    speed_up(model.to(torch.bfloat16))
    assert share() == pytest.approx(1, abs=0.1)
