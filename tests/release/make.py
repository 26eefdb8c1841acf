"""Makes `data/`, apart from its `inputs/`. Run it on the release's code, as README.md says, and on no later code."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

import pyre_sim
from pyre_rl.cli import main
from release import recipes
from release.stored import DATA, dataset_rows, json_lines, prompt_digest, read, replace_text, weights_file

RELEASE = "1cd275e"
CHECKOUT = Path(pyre_sim.__file__).parents[1]
COMMANDS = ("train", "eval", "play", "rollout", "compare", "probe", "push", "serve", "bench")
CHAT_TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n"
    "{% if not enable_thinking %}<think></think>\n{% endif %}{% endif %}"
)
SAYINGS = [*(f"move(direction='{way}')" for way in ("north", "south", "east", "west")), "wait()", "<think>", "</think>"]


def cli(*arguments):
    with redirect_stdout(StringIO()) as out:
        main([str(argument) for argument in arguments])
    return out.getvalue()


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def make_prompts():
    """Gives some of them, for the tokenizer to learn from."""
    prompts, texts = {}, []
    for world, player in recipes.PROMPT_PLAYERS.items():
        prompts[world] = {"digests": {}, "examples": {}}
        for settings in recipes.PROMPT_SETTINGS:
            with TemporaryDirectory() as out:
                cli("rollout", "--world", world, *player.split(), *settings.split(), "--episodes", 1, "--out", out)
                rows = dataset_rows(out)
            prompts[world]["digests"][settings] = prompt_digest(rows)
            if "--memory map" in settings and "--reasoning" not in settings:
                prompts[world]["examples"][settings] = {key: rows[2][key] for key in ("system", "prompt", "completion")}
                texts += [row["prompt"] for row in rows[: 40 if world == "pyre" else 5]]
    write("expected/prompts.json", prompts)
    return texts


def make_model(texts):
    worlds = [pyre_sim.load_world(name) for name in recipes.PROMPT_PLAYERS if name != recipes.MIX]
    labels = [f" {label}" for world in worlds for label in world.labels]
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer, bpe.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    options = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet(), "special_tokens": ["<|end|>", "<|start|>"]}
    bpe.train_from_iterator(texts + labels * 2000, trainers.BpeTrainer(vocab_size=900, show_progress=False, **options))
    bpe.add_tokens(SAYINGS)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=bpe, eos_token="<|end|>", chat_template=CHAT_TEMPLATE)
    tokenizer.save_pretrained("model")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_key_value_heads": 1}
    model = AutoModelForCausalLM.from_config(
        LlamaConfig(
            vocab_size=len(tokenizer),
            num_hidden_layers=2,
            max_position_embeddings=2048,
            initializer_range=0.25,
            bos_token_id=None,
            eos_token_id=0,
            **sizes,
        )
    )
    # One constant channel keeps free answers to a few tokens. Most are then readable, so rewards differ within a
    # group, and rounding has few boundaries to move a draw across.
    with torch.no_grad():
        model.model.embed_tokens.weight[:, 0] = 4
        for layer in model.model.layers:
            layer.self_attn.o_proj.weight[0] = layer.mlp.down_proj.weight[0] = 0
        model.lm_head.weight[:, 0] = 0
        model.lm_head.weight[[0, *tokenizer.convert_tokens_to_ids(SAYINGS)], 0] = 10
    model.save_pretrained("model")


def make_dataset(name):
    cli("rollout", *recipes.DATASETS[name].split(), "--out", f"datasets/{name}")


def keep_training(run, target):
    for path in (run / "metrics.jsonl", run / "config.yaml", weights_file(run)):
        (target / path.relative_to(run)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target / path.relative_to(run))


def make_runs(scratch):
    for name, setting in recipes.ADAPTERS.items():
        cli("train", "inputs/short.yaml", "--out", scratch / name, "--set", setting)
        shutil.copytree(scratch / name / "adapter", f"adapters/{name}")
    for name, arguments in recipes.TRAININGS.items():
        cli("train", *arguments, "--out", f"runs/{name}" if name in recipes.RUNS else scratch / name)
        if name not in recipes.RUNS:
            keep_training(scratch / name, Path("expected/trainings", name))
    for name in recipes.RUNS:
        longer = shutil.copytree(f"runs/{name}", scratch / f"{name}-longer")
        cli("train", "--resume", "--out", longer, "--set", "trainer.max_steps=6")
        keep_training(longer, Path("expected/longer", name))


def make_configs(scratch):
    Path("configs").mkdir()
    settings = {}
    for path in sorted(CHECKOUT.glob("configs/*.yaml")):
        copy, out = shutil.copy(path, "configs"), scratch / f"shipped-{path.stem}"
        cli("train", copy, "--out", out, "--set", *recipes.shrinking(path.read_text()))
        settings[path.stem] = read(out / "config.yaml")
    write("expected/configs.json", settings)


def make_episodes(scratch):
    Path("episodes").mkdir()
    figures = {
        name: json_lines(cli("eval", *arguments.split(), "--json", "--save", f"episodes/{name}.jsonl"))
        for name, arguments in recipes.EVALUATIONS.items()
    }
    write("expected/evaluations.json", figures)
    Path("reports").mkdir()
    for name, arguments in recipes.COMPARISONS.items():
        cli("compare", *arguments.split(), "--keep", f"kept/{name}", "--out", scratch / f"{name}.html")
        shutil.copy(scratch / f"{name}.json", "reports")


def make_uploads(scratch):
    files = {}
    for folder in [*(f"runs/{name}" for name in recipes.RUNS), *(f"datasets/{name}" for name in recipes.DATASETS)]:
        copy = shutil.copytree(folder, scratch / "pushed" / folder)
        files[folder] = re.findall(r"^  (\S+) \(", cli("push", copy, "--repo-id", "you/held", "--dry-run"), re.M)
        if folder.startswith("runs"):
            Path("cards").mkdir(exist_ok=True)
            shutil.copy(copy / "hub" / "README.md", f"cards/{copy.name}.md")
    write("expected/uploads.json", files)


def make_flags():
    """Each flag, and whether it takes a value."""
    flags = {}
    for command in COMMANDS:
        with redirect_stdout(StringIO()) as out, suppress(SystemExit):
            main([command, "--help"])
        flags[command] = {flag: bool(more) for flag, more in re.findall(r"^  (--[\w-]+)( \S)?", out.getvalue(), re.M)}
    write("expected/flags.json", flags)


def make_program_output():
    program = subprocess.run([sys.executable, DATA.with_name("program.py")], check=True, stdout=subprocess.PIPE)
    write("expected/program.json", json.loads(program.stdout))


def scrub(root):
    replace_text(root, str(root), recipes.PLACEHOLDER)
    for path in root.rglob("training_args.bin"):
        arguments = torch.load(path, weights_only=False)
        for name, value in vars(arguments).items():
            if isinstance(value, str) and (os.sep in value):
                setattr(arguments, name, recipes.PLACEHOLDER)
        torch.save(arguments, path)
    for path in [*root.rglob(".locks"), *root.rglob("__pycache__")]:
        shutil.rmtree(path)
    for path in root.rglob(".lock"):
        path.unlink()


if __name__ == "__main__":
    packages = ("pyre_sim", "reward", "rollout", "train", "pyre_rl", "configs")
    if subprocess.run(["git", "diff", "--quiet", RELEASE, "--", *packages], cwd=CHECKOUT).returncode:
        sys.exit(f"{CHECKOUT} does not hold the code of {RELEASE}")
    with TemporaryDirectory() as folder:
        root, scratch = Path(folder).resolve() / "data", Path(folder) / "scratch"
        shutil.copytree(DATA / "inputs", root / "inputs")
        with chdir(root):
            make_model(make_prompts())
            make_dataset("sft")
            make_runs(scratch)
            for name in recipes.DATASETS:
                make_dataset(name)
            make_configs(scratch)
            make_episodes(scratch)
            make_uploads(scratch)
            make_flags()
            make_program_output()
        scrub(root)
        shutil.rmtree(DATA)
        shutil.copytree(root, DATA)
