"""An adapter or model from elsewhere gives the probabilities that it had when it was saved, or is refused by name."""

import json
import shutil
from copy import deepcopy
from itertools import product

import peft
import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from tiny import build_learner, free_port, plain_logprobs
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer

from pyre_rl.cli import main
from pyre_sim import load_world
from pyre_sim.errors import UsageError
from rollout.export.folder import write_export
from rollout.policies.loading import load_policy
from rollout.policies.saved_model import find_saved_model
from train.config.loading import load_config
from train.config.task import make_task
from train.trl_bridge.samplers import choose_sampler

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORLD = load_world()
WEIGHTS = "adapter_model.safetensors"
TARGETS = ["q_proj", "v_proj"]


def lora(**options):
    return LoraConfig(**{"r": 4, "target_modules": TARGETS, "task_type": "CAUSAL_LM", **options})


def save_adapter(base, folder, config=None, added=0, auto_class=AutoModelForCausalLM, **saving):
    """Returns the model as it was in memory, with every trainable weight moved."""
    torch.manual_seed(0)
    model = auto_class.from_pretrained(base)
    if added:
        tokenizer = AutoTokenizer.from_pretrained(base)
        tokenizer.add_tokens([f"<added{number}>" for number in range(added)])
        tokenizer.save_pretrained(folder)
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model = get_peft_model(model, config or lora())
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data += 0.05 * torch.randn_like(weight)
    model.save_pretrained(folder, **saving)
    return model.eval()


def load(folder, answers="free", **options):
    prompt = {"style": "brief", "answers": answers, "max_tokens": 3}
    return load_policy(folder, WORLD, prompt=prompt, precision="float32", **options)


def assert_samples_as(model, folder, kinds=("choice", "free"), **options):
    episodes = WORLD.reset(range(3), "hard")
    for kind in kinds:
        groups = load(folder, kind, **options).answers(episodes, episodes.running(), 2)
        for answer in (answer for group in groups for answer in group):
            request, completion = answer.request, answer.completion
            expected = plain_logprobs(model, request.prompt_ids, completion.ids, request.allowed_ids)
            assert completion.logprobs == pytest.approx(expected, abs=3e-4)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_weights(path, change):
    save_file({key: weight.clone() for key, weight in change(load_file(path)).items()}, path, {"format": "pt"})


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def save_base(tiny_model, folder, config, auto_class=AutoModelForCausalLM):
    torch.manual_seed(0)
    AutoTokenizer.from_pretrained(tiny_model).save_pretrained(folder)
    model = auto_class.from_config(config).eval()
    model.save_pretrained(folder)
    return model


@pytest.fixture(scope="module")
def tied_model(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tied")
    save_base(tiny_model, folder, AutoConfig.from_pretrained(tiny_model, tie_word_embeddings=True))
    return folder


@pytest.fixture(scope="module")
def plain(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return save_adapter(tiny_model, folder), folder


@pytest.fixture
def copied(plain, tmp_path):
    return shutil.copytree(plain[1], tmp_path / "copy")


KINDS = {
    "dora": (lora(use_dora=True), {}),
    "scaling": (lora(use_rslora=True, rank_pattern={"v_proj": 2}, alpha_pattern={"q_proj": 32}), {}),
    "bias": (lora(lora_bias=True, lora_dropout=0.5), {}),
    "pissa": (lora(init_lora_weights="pissa"), {}),
    "olora": (lora(init_lora_weights="olora"), {}),
    "modules": (lora(modules_to_save=["lm_head", "norm"]), {}),
    "on embeddings": (lora(target_modules=["embed_tokens", "lm_head", "q_proj"]), {}),
    "tokens": (lora(trainable_token_indices=list(range(200, 400))), {}),
    "grown": (lora(), {"added": 3}),
    "grown modules": (lora(modules_to_save=["embed_tokens", "lm_head"]), {"added": 3}),
    "grown tokens": (lora(trainable_token_indices=[300, 301]), {"added": 3}),
    "bin": (lora(), {"safe_serialization": False}),
    "ia3": (peft.IA3Config(task_type="CAUSAL_LM"), {}),
    "vera": (peft.VeraConfig(r=4, target_modules=TARGETS), {}),
}


ON_TIED = ("modules", "on embeddings", "grown", "grown modules", "grown tokens")


@pytest.mark.parametrize(("kind", "base"), [*product(KINDS, ["tiny_model"]), *product(ON_TIED, ["tied_model"])])
def test_an_adapter_plays_and_exports_as_it_was_saved(kind, base, request, tmp_path):
    config, saving = KINDS[kind]
    model = save_adapter(request.getfixturevalue(base), tmp_path / "adapter", deepcopy(config), **saving)
    assert_samples_as(model, tmp_path / "adapter")
    # PEFT cannot merge a bias into a layer that has none.
    if kind != "bias":
        write_export(find_saved_model(str(tmp_path / "adapter")), tmp_path / "merged", "float32")
        assert_samples_as(model, tmp_path / "merged", ["free"])


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("base_model.model.", ""),
        ("base_model.model.", "module.base_model.model."),
        ("base_model.model.", "base_model.model._orig_mod."),
        ("base_model.model.", "base_model.model.base_model.model."),
        (".weight", ".default.weight"),
    ],
)
def test_keys_from_a_wrapped_model_load_but_not_in_vllm(usual, other, plain, copied):
    edit_weights(copied / WEIGHTS, lambda weights: {key.replace(usual, other): w for key, w in weights.items()})
    assert_samples_as(plain[0], copied, ["choice"])
    with pytest.raises(UsageError, match="vLLM cannot load the adapter's"):
        load(copied, sampler="vllm")


@pytest.fixture(scope="module")
def multimodal(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("multimodal")
    text = {
        "vocab_size": AutoConfig.from_pretrained(tiny_model).vocab_size,
        **{"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "initializer_range": 0.1},
        **{"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 32},
        **{"linear_num_key_heads": 1, "linear_num_value_heads": 1, "linear_key_head_dim": 8},
        **{"linear_value_head_dim": 8, "layer_types": ["linear_attention", "full_attention"]},
    }
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
    config = AutoConfig.for_model("qwen3_5", text_config=text, vision_config=vision)
    save_base(tiny_model, folder, config, AutoModelForImageTextToText)
    return folder


@pytest.mark.parametrize("auto_class", [AutoModelForImageTextToText, AutoModelForCausalLM])
def test_an_adapter_of_a_multimodal_model_loads_on_the_class_that_made_it(auto_class, multimodal, tmp_path):
    model = save_adapter(multimodal, tmp_path / "adapter", lora(target_modules="all-linear"), auto_class=auto_class)
    assert_samples_as(model, tmp_path / "adapter")
    saved = find_saved_model(str(tmp_path / "adapter"))
    assert bool(saved.unusual_for_vllm()) == (auto_class is AutoModelForCausalLM)
    write_export(saved, tmp_path / "merged", "float32")
    assert_samples_as(model, tmp_path / "merged", ["choice"])


@pytest.mark.parametrize("mode", ["server", "colocate"])
def test_vllm_is_refused_a_new_adapter_on_the_text_part_of_a_multimodal_model(mode, multimodal, tmp_path, monkeypatch):
    monkeypatch.setattr("rollout.sampling.vllm_sampler.find_spec", lambda name: True)
    with pytest.raises(UsageError, match="text part alone"):
        choose_sampler({"vllm_mode": mode}, lora(), str(multimodal))
    assert choose_sampler({}, lora(), str(multimodal), gpu_elsewhere=True).kind == "transformers"
    # Gemma 3 is trained as the whole model, under the names that vLLM knows.
    AutoConfig.for_model("gemma3").save_pretrained(tmp_path)
    assert choose_sampler({"vllm_mode": mode}, lora(), str(tmp_path)).kind == mode


@pytest.mark.parametrize(("added", "kind"), [(0, "colocate"), (3, "transformers")])
def test_a_colocated_engine_takes_a_starting_adapter_that_merges(added, kind, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("rollout.sampling.vllm_sampler.find_spec", lambda name: True)
    save_adapter(tiny_model, tmp_path, lora(use_dora=True, modules_to_save=["embed_tokens", "lm_head"]), added=added)
    start = find_saved_model(str(tmp_path))
    assert choose_sampler({}, start.peft_config, start.base, gpu_elsewhere=True, start=start).kind == kind


def with_settings(**changes):
    return lambda folder: edit_json(folder / "adapter_config.json", **changes)


def with_weights(change):
    return lambda folder: edit_weights(folder / WEIGHTS, change)


def nested(folder):
    (folder / "mine").mkdir()
    for name in ("adapter_config.json", WEIGHTS):
        (folder / name).rename(folder / "mine" / name)


def with_more_tokens(folder):
    tokenizer = AutoTokenizer.from_pretrained(find_saved_model(str(folder)).base)
    tokenizer.add_tokens(["<new>"])
    tokenizer.save_pretrained(folder)


DAMAGE = {
    r"lacks .*layers.1.*lora_A": with_weights(lambda all: {k: w for k, w in all.items() if "layers.1" not in k}),
    r"lacks .* and 7 more": with_weights(lambda all: {}),
    r"no place for .*layers.7": with_weights(lambda all: all | {k.replace(".1.", ".7."): w for k, w in all.items()}),
    r"no place for .*language_model": with_weights(
        lambda all: {k.replace("layers", "language_model.layers"): w for k, w in all.items()}
    ),
    r"not finite": with_weights(lambda all: {k: w / 0 for k, w in all.items()}),
    r"size mismatch for .*q_proj": with_settings(r=8),
    r"lacks .*lm_head": with_settings(modules_to_save=["lm_head"]),
    r"lacks .*magnitude": with_settings(use_dora=True),
    r"c_attn": with_settings(target_modules=["c_attn"]),
    r"names no base model": with_settings(base_model_name_or_path=None),
    r"cannot load '/gone'": with_settings(base_model_name_or_path="/gone"),
    r"task_type is SEQ_CLS": with_settings(task_type="SEQ_CLS"),
    r"alora_invocation_tokens": with_settings(alora_invocation_tokens=[5]),
    r"megatron_config": with_settings(megatron_config={"size": 1}),
    r"pissa_niter_4": with_settings(init_lora_weights="pissa_niter_4"),
    r"would ignore its use_future": with_settings(use_future=True),
    r"FUTURE": with_settings(peft_type="FUTURE"),
    r"PREFIX_TUNING": lambda folder: peft.PrefixTuningConfig(task_type="CAUSAL_LM").save_pretrained(folder),
    rf"{WEIGHTS}: ": lambda folder: halve(folder / WEIGHTS),
    r"adapter_model.bin: ": lambda folder: (folder / WEIGHTS).rename(folder / "adapter_model.bin").write_text("x"),
    r"adapter_config.json: ": lambda folder: halve(folder / "adapter_config.json"),
    r"generation_config.json: ": lambda folder: (folder / "generation_config.json").write_text("{"),
    rf"{WEIGHTS} is missing": lambda folder: (folder / WEIGHTS).unlink(),
    r"no adapter_config.json": lambda folder: (folder / "adapter_config.json").unlink(),
    r"name one: .*mine": nested,
    r"has embeddings for": with_more_tokens,
    r"adds tokens .*<new>": lambda folder: (folder / "added_tokens.json").write_text('{"<new>": 5000}'),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_an_adapter_that_cannot_load_whole_is_refused(message, copied):
    DAMAGE[message](copied)
    with pytest.raises(UsageError, match=message):
        load(copied)


@pytest.mark.parametrize("message", [r"no place for .*layers.7", r"size mismatch for .*q_proj"])
def test_an_adapter_is_checked_before_a_server_is_asked(message, copied):
    DAMAGE[message](copied)
    with pytest.raises(UsageError, match=message):
        load(copied, vllm_server=f"http://127.0.0.1:{free_port()}")


def test_grown_embeddings_need_their_head(tiny_model, tmp_path):
    save_adapter(tiny_model, tmp_path, lora(modules_to_save=["embed_tokens"]), added=2, save_embedding_layers=False)
    with pytest.raises(UsageError, match=r"lacks .*lm_head"):
        load(tmp_path)


@pytest.mark.parametrize("whole", [True, False])
def test_the_template_and_stop_tokens_saved_with_an_adapter_are_used(whole, tiny_model, copied, tmp_path):
    if whole:
        AutoTokenizer.from_pretrained(tiny_model).save_pretrained(copied)
    (copied / "chat_template.jinja").write_text("Mine:{% for m in messages %}{{ m.content }}{% endfor %}")
    (copied / "generation_config.json").write_text('{"eos_token_id": [7]}')
    write_export(find_saved_model(str(copied)), tmp_path / "merged", "float32")
    for policy in (load(copied), load(tmp_path / "merged")):
        episodes = WORLD.reset([0], "easy")
        [[answer]] = policy.answers(episodes, episodes.running(), 1)
        assert policy.writer.tokenizer.decode(answer.request.prompt_ids).startswith("Mine:")
        assert policy.decoding.stop_ids == (0, 7)


@pytest.mark.parametrize("kind", ["grown", "grown modules", "multimodal"])
def test_a_run_starts_from_the_whole_adapter_and_saves_it_whole(kind, tiny_model, multimodal, tiny_config, tmp_path):
    start, out = tmp_path / "start", tmp_path / "out"
    if kind == "multimodal":
        base, model = multimodal, save_adapter(multimodal, start, auto_class=AutoModelForImageTextToText)
    else:
        base, model = tiny_model, save_adapter(tiny_model, start, deepcopy(KINDS[kind][0]), added=3)
    (start / "generation_config.json").write_text('{"eos_token_id": 7}')
    settings = [f"model={base}", f"adapter={start}", "lora.r=4", "trainer.max_steps=1", "trainer.learning_rate=1e-9"]
    main(["train", str(tiny_config), "--out", str(out), "--set", *settings])
    assert_samples_as(model, out, ["free"])
    assert 7 in load(out).decoding.stop_ids
    assert len(load(out).writer.tokenizer) == len(find_saved_model(str(start)).tokenizer())


@pytest.mark.parametrize("options", [{"target_modules": ["embed_tokens"]}, {"trainable_token_indices": [200, 201]}])
def test_the_reference_is_the_whole_starting_adapter(options, tiny_model, tiny_config, tmp_path):
    model = save_adapter(tiny_model, tmp_path / "start", lora(**options))
    learner = build_learner(tiny_config, tmp_path, f"adapter={tmp_path / 'start'}", "lora.r=4", "trainer.beta=0.1")
    learner.trainer.model.set_adapter("ref")
    ids = torch.arange(200, 220)[None]
    torch.testing.assert_close(learner.trainer.model(ids).logits, model(ids).logits, atol=1e-4, rtol=0)


def test_a_run_keeps_the_revision_of_its_adapters_base(tiny_config, copied):
    edit_json(copied / "adapter_config.json", revision="v2")
    settings = [f"adapter={copied}", "lora.r=4"]
    assert make_task(load_config(tiny_config, settings)).config.trainer["model_init_kwargs"] == {"revision": "v2"}
    with pytest.raises(UsageError, match="revision v2"):
        make_task(load_config(tiny_config, [*settings, "trainer.model_init_kwargs.revision=v3"]))


def without_vocabulary(folder):
    (folder / "tokenizer.json").unlink()
    edit_json(folder / "tokenizer_config.json", tokenizer_class="GPT2Tokenizer")


@pytest.mark.parametrize(
    ("message", "damage"),
    [
        ("lacks weights .*layers.2", lambda folder: edit_json(folder / "config.json", num_hidden_layers=3)),
        ("other shapes .*mlp", lambda folder: edit_json(folder / "config.json", intermediate_size=32)),
        ("model.safetensors: ", lambda folder: halve(folder / "model.safetensors")),
        ("tokenizer.json: ", lambda folder: halve(folder / "tokenizer.json")),
        ("tokenizer", lambda folder: (folder / "tokenizer.json").unlink()),
        ("no vocabulary", without_vocabulary),
    ],
)
def test_a_model_that_is_not_whole_is_refused(message, damage, tiny_model, tmp_path):
    damage(shutil.copytree(tiny_model, tmp_path / "model"))
    with pytest.raises(UsageError, match=message):
        load(tmp_path / "model")


ARCHITECTURES = {
    "mistral": {"sliding_window": 4},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "mamba": {"state_size": 4},
    "recurrent_gemma": {"lru_width": 32, "attention_window_size": 4, "block_types": ["recurrent", "attention"]},
}


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_model_that_takes_no_trees_is_sampled_exactly(kind, tiny_model, tmp_path):
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "initializer_range": 0.2}
    shape |= {"num_attention_heads": 2, "num_key_value_heads": 2, "use_cache": False, **ARCHITECTURES[kind]}
    config = AutoConfig.for_model(kind, vocab_size=AutoConfig.from_pretrained(tiny_model).vocab_size, **shape)
    assert_samples_as(save_base(tiny_model, tmp_path, config), tmp_path)


OWN_CODE = """
from transformers import LlamaConfig, LlamaForCausalLM

class OwnConfig(LlamaConfig):
    model_type = "own"

class OwnModel(LlamaForCausalLM):
    config_class = OwnConfig
"""


def test_a_models_own_code_runs_only_on_the_users_word(tiny_model, plain, copied, tmp_path, cli):
    base = shutil.copytree(tiny_model, tmp_path / "own")
    (base / "own.py").write_text(OWN_CODE)
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"}
    edit_json(base / "config.json", model_type="own", auto_map=classes, trust_remote_code=True)
    edit_json(copied / "adapter_config.json", base_model_name_or_path=str(base))
    with pytest.raises(UsageError, match="--trust-remote-code"):
        load(copied)
    assert_samples_as(plain[0], copied, trust_remote_code=True)
    assert cli("export", copied, "--out", tmp_path / "merged", "--check", 1, "--trust-remote-code")[0] == 0
    assert_samples_as(plain[0], tmp_path / "merged", ["choice"], trust_remote_code=True)


def test_a_checkpoint_with_a_changed_byte_does_not_play(trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    checkpoint = max((run / "checkpoints").glob("step-*"))
    content = bytearray((checkpoint / WEIGHTS).read_bytes())
    content[-4] ^= 1
    (checkpoint / WEIGHTS).write_bytes(content)
    with pytest.raises(UsageError, match="is damaged"):
        load(checkpoint)
