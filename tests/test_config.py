import re
from dataclasses import fields

import pytest
from peft import LoraConfig
from tiny import build_learner
from trl import GRPOConfig, SFTConfig

from pyre_sim import UsageError
from pyre_sim.errors import suggest
from train.config.loading import load_config, shipped_configs
from train.config.task import make_task
from train.ppo.options import ppo_options
from train.trl_bridge.option_table import TRAINER
from train.trl_bridge.options import _checked, lora_config, trainer_options

CLEAN = "seed: 3\nprompt:\n  style: narrative\ntrainer:\n  learning_rate: 0.0001\n"


@pytest.mark.parametrize("name", shipped_configs())
def test_every_shipped_config_is_valid(name):
    config = load_config(name)
    if config.algorithm == "ppo":
        assert ppo_options(config).max_steps > 0
    else:
        assert trainer_options(config)["max_steps"] > 0
        assert lora_config(config).r > 0


def test_the_quickstart_keeps_to_its_budget():
    config = load_config("quickstart")
    rows = config.trainer["max_steps"] * config.trainer["per_device_train_batch_size"]
    assert config.model == "HuggingFaceTB/SmolLM2-135M-Instruct"
    assert rows * config.trainer.get("gradient_accumulation_steps", 1) / config.trainer["num_generations"] <= 4000


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("0.0001", "1e-4"),
        CLEAN.replace("0.0001", "1E-4  # small"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.upper(),
        CLEAN + "lora:\nreward:\n",
        "---\n" + CLEAN.rstrip(),
        '{"seed": 3, "prompt": {"style": "narrative"}, "trainer": {"learning_rate": 1e-4}}',
    ],
)
def test_a_config_as_people_save_it(saved, tmp_path):
    (tmp_path / "clean.yaml").write_text(CLEAN)
    (tmp_path / "saved.yaml").write_bytes(saved.encode())
    assert load_config(tmp_path / "saved.yaml") == load_config(tmp_path / "clean.yaml")


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("promt.style=brief", ["'promt'", "'prompt'"]),
        ("prompt.memroy=map", ["'memroy'", "'memory'"]),
        ("prompt.style=breif", ["style", "'breif'", "'brief'"]),
        ("prompt.reasoning=true", ["reasoning", "free"]),
        ("fork.discount=1", ["fork.discount", "less than 1"]),
        ("fork.horizon=true", ["horizon", "number"]),
        ("seed=-1", ["seed", "-1"]),
        ("world=pire", ["'pire'", "'pyre'"]),
        ("reward.weights.progres_reward=2", ["'progres_reward'", "'progress_reward'"]),
        ("reward.weights.outcome=.nan", ["outcome", "finite"]),
        ("reward.custom.mine=missing.py:mine", ["mine", "missing.py"]),
        ("curriculum.mix.hrad=1", ["'hrad'", "'hard'"]),
        ("evaluation.difficulties=[esy]", ["'esy'", "'easy'"]),
        ("trainer.learning_rat=1", ["trainer.learning_rat", "'learning_rate'"]),
        ("trainer.learning_rate=fast", ["trainer.learning_rate", "'fast'"]),
        ("trainer.learning_rate=-1", ["trainer.learning_rate", "-1"]),
        ("trainer.max_steps=true", ["trainer.max_steps", "True"]),
        ("trainer.loss_type=dpao", ["trainer.loss_type", "'dapo'"]),
        ("trainer.per_device_train_batch_size=18", ["(18)", "(4)", "16 or 20"]),
        ("trainer.generation_batch_size=20", ["(20)", "use 32"]),
        ("trainer.num_generations=1", ["trainer.num_generations", "2"]),
        ("trainer.top_p=0.9", ["trainer.top_p", "temperature"]),
        ("trainer.top_k=5", ["trainer.top_k"]),
        ("trainer.output_dir=x", ["--out"]),
        ("trainer.hub_token=hf_secret", ["HF_TOKEN"]),
        ("trainer.model_init_kwargs.token=hf_secret", ["HF_TOKEN"]),
        ("trainer.report_to=mlflow", ["mlflow", "not installed"]),
        ("trainer.lr_scheduler_type=cosine_with_min_lr", ["min_lr"]),
        ("trainer.vllm_gpu_memory_utilization=35", ["trainer.vllm_gpu_memory_utilization", "less than 1", "35"]),
        ("trainer.epsilon_high=-0.1", ["trainer.epsilon_high", "-0.1"]),
        ("trainer.top_entropy_quantile=20", ["trainer.top_entropy_quantile", "20"]),
        ("trainer.vllm_importance_sampling_clip_max=0.5", ["clip_max", "0.5"]),
        ("trainer.vllm_server_port=80000", ["trainer.vllm_server_port", "65535"]),
        ("trainer.vllm_max_model_length=0", ["trainer.vllm_max_model_length", "equal to 1"]),
        ("trainer.entropy_coef_min=2", ["entropy_coef_min (2)", "entropy_coef_max (1.0)"]),
        ("lora.rank_pattern.q_proj=0", ["lora.rank_pattern", "equal to 1"]),
        ("lora.layers_to_transform=[0, -1]", ["lora.layers_to_transform", "equal to 0"]),
        ("trainer.report_to=wnadb", ["'wnadb'", "'wandb'"]),
        ("trainer.use_vllm=true", ["vLLM", "extra"]),
        ("lora.rank=4", ["lora.rank"]),
        ("lora.r=0", ["lora.r", "1"]),
        ("seed.x=1", ["seed"]),
        ("seed", ["key=value"]),
        ("seed=[1", ["--set seed", "YAML"]),
    ],
)
def test_a_mistake_is_named_before_any_model_loads(cli, tiny_config, tmp_path, setting, named):
    status, _, error = cli("train", tiny_config, "--out", tmp_path / "run", "--set", "model=no/such-model", setting)
    assert status == 2
    assert [word for word in named if word not in error] == [], error
    assert "hf_secret" not in error
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "named"),
    [("seed: 1\nseed: 2", "line 2"), ("seed: 1\nSEED: 2", "twice"), ("- seed", "key: value"), ("a:\n\tb: 1", "line 2")],
)
def test_an_ambiguous_file_is_refused(tmp_path, text, named):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UsageError, match=named):
        load_config(tmp_path / "c.yaml")


@pytest.mark.parametrize("kind", [GRPOConfig, LoraConfig])
def test_every_option_of_the_libraries_can_be_checked(kind):
    refused = 0
    for field in (field for field in fields(kind) if field.init):
        try:
            _checked("section", {field.name: object()}, kind)
        except UsageError as error:
            refused += f"section.{field.name}" in str(error)
    assert refused > 0.9 * len(fields(kind))


@pytest.mark.parametrize("kind", [GRPOConfig, SFTConfig, LoraConfig])
def test_every_number_of_the_libraries_has_a_bound_that_admits_its_default(kind):
    numbers = [field for field in fields(kind) if re.search(r"\b(int|float)\b", str(field.type))]
    assert len(numbers) > 5
    for field in (field for field in numbers if field.name not in TRAINER["grpo"].fixed):
        for bad in (-7, [-7], float("inf")):
            with pytest.raises(UsageError, match=f"section.{field.name}"):
                _checked("section", {field.name: bad}, kind)
        # A run always sets these two.
        if field.name not in ("max_steps", "save_total_limit"):
            assert _checked("section", {field.name: field.default}, kind) == {field.name: field.default}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [([], 0.05), (["prompt.answers=free"], 0), (["prompt.answers=free", "trainer.entropy_coef=0.05"], 0.05)],
)
def test_free_answers_get_no_entropy_bonus_unless_it_is_asked_for(settings, expected):
    assert make_task(load_config({}, settings)).config.trainer["entropy_coef"] == expected


@pytest.mark.parametrize("name", ["gpu-1", "gpu-8"])
def test_a_gpu_config_asks_for_a_gpu_and_has_the_discount_of_the_recipe_that_learns(name):
    config = load_config(name)
    assert (config.trainer["use_cpu"], config.fork.discount) == (False, load_config("narrative-cpu").fork.discount)


def test_options_reach_trl_and_peft_under_their_own_names(tiny_config, tmp_path):
    settings = ["trainer.epsilon_high=0.28", "trainer.seed=7", "lora.use_rslora=true", "lora.target_modules=[q_proj]"]
    trainer = build_learner(tiny_config, tmp_path, *settings, "reward.weights.time_bonus=0").trainer
    lora = trainer.model.peft_config["default"]
    assert (trainer.epsilon_high, trainer.args.seed, lora.use_rslora, lora.target_modules) == (
        0.28,
        7,
        True,
        {"q_proj"},
    )
    weights = dict(zip(trainer.reward_func_names, trainer.reward_weights.tolist(), strict=True))
    assert (len(weights), weights["time_bonus"], weights["outcome"], weights["progress_reward"]) == (15, 0, 2, 1)


def test_the_nearest_name_is_found_in_any_letter_case():
    assert suggest("CALM.", ["W", "NW", "CALM"]).startswith("Did you mean 'CALM'?")


def test_files_are_found_beside_the_config(tmp_path):
    (tmp_path / "mine.py").touch()
    (tmp_path / "hall.yaml").touch()
    (tmp_path / "c.yaml").write_text("scenario: hall.yaml\nreward:\n  custom:\n    Mine: mine.py:mine")
    config = load_config(tmp_path / "c.yaml")
    assert (config.scenario, config.reward.custom) == (f"{tmp_path}/hall.yaml", {"Mine": f"{tmp_path}/mine.py:mine"})


@pytest.mark.parametrize(
    ("written", "overrides", "expected"),
    [
        ("trainer: {seed: 3, max_completion_length: 9}", [], (3, 9)),
        ("trainer: {seed: 3, max_completion_length: 9}", ["seed=1", "prompt.max_tokens=5"], (1, 5)),
        ("trainer: {Seed: 3, max_completion_length: 9}", ["Seed=1", "prompt={Max_Tokens: 5}"], (1, 5)),
        ("{seed: 3, prompt: {max_tokens: 9}}", ["trainer={seed: 1, max_completion_length: 5}"], (1, 5)),
        ("{}", ["trainer.seed=3", "seed=1", "prompt.max_tokens=9", "trainer.max_completion_length=5"], (1, 5)),
    ],
)
def test_the_last_word_wins_under_either_name_of_a_setting(tmp_path, written, overrides, expected):
    (tmp_path / "config.yaml").write_text(written)
    config = load_config(tmp_path / "config.yaml", overrides)
    assert (config.seed, config.prompt.max_tokens) == expected


def test_a_file_that_gives_both_names_is_warned(capsys):
    assert load_config({"seed": 1, "trainer": {"seed": 3}}).seed == 3
    assert "both seed and trainer.seed" in capsys.readouterr().err


@pytest.mark.parametrize("setting", ["fork.horizon=3", "reward.weights.outcome=1", "curriculum.gate=0.1"])
def test_imitation_refuses_what_it_would_ignore(cli, tmp_path, setting):
    status, _, error = cli("train", "warm-start", "--out", tmp_path, "--set", setting)
    assert (status, f"'{setting.partition('.')[0]}' has no effect" in error) == (2, True)
