import gc
import os
import tempfile
from pathlib import Path
from uuid import uuid4

# Before any library reads them: no test reaches the Hub or wandb, or finds the user's own logins.
for name in [name for name in os.environ if name.startswith(("HF_", "WANDB_", "OPENAI_", "VLLM_API"))]:
    del os.environ[name]
_home = tempfile.TemporaryDirectory(prefix="pyre-rl-tests-")
os.environ.update(
    HF_HOME=_home.name,
    XDG_STATE_HOME=_home.name,
    HF_HUB_OFFLINE="1",
    HF_ENDPOINT="http://127.0.0.1:9",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_XET="1",
    WANDB_ERROR_REPORTING="false",
    WANDB_BASE_URL="http://127.0.0.1:9",
    NETRC=str(Path(_home.name, "netrc")),
    CUDA_VISIBLE_DEVICES="",
    TRL_EXPERIMENTAL_SILENCE="1",
    **{f"WANDB_{kind}_DIR": _home.name for kind in ("CONFIG", "CACHE", "DATA")},
)
_child_path = [str(Path(__file__).with_name("child_startup")), os.environ.get("PYTHONPATH")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, _child_path))

import pytest  # noqa: E402

from pyre_rl.cli import main  # noqa: E402


def pytest_collection_finish():
    """Each full garbage collection would otherwise walk all of torch and transformers again."""
    gc.freeze()


@pytest.fixture(autouse=True, scope="module")
def freeze_what_earlier_files_left():
    """The same for later imports and compiled kernels, since accelerate collects garbage in every training run."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def own_state_folder(monkeypatch):
    """No test goes on from another's interrupted evaluation."""
    monkeypatch.setenv("XDG_STATE_HOME", f"{_home.name}/{uuid4().hex}")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from tiny import save_tiny_model

    return save_tiny_model(tmp_path_factory.mktemp("tiny-model"))


@pytest.fixture(scope="session")
def tiny_config(tiny_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "tiny.yaml"
    path.write_text(
        f"""
model: {tiny_model}
curriculum: {{kind: mix, mix: {{hard: 1, extreme: 1}}}}
evaluation: {{episodes: 0, validate_every: 0, validation_episodes: 2, difficulties: [extreme]}}
prompt: {{max_tokens: 6}}
trainer: {{max_steps: 4, num_generations: 4, per_device_train_batch_size: 16, learning_rate: 1e-2, warmup_steps: 0,
          bf16: false}}
lora: {{r: 8}}
"""
    )
    return path


@pytest.fixture(scope="session")
def trained_run(tiny_config, tmp_path_factory):
    """Tests may read this run, and copy it to change it."""
    out = tmp_path_factory.mktemp("runs") / "trained"
    settings = ["evaluation.episodes=4", "evaluation.validate_every=2"]
    main(["train", str(tiny_config), "--out", str(out), "--set", *settings])
    return out


@pytest.fixture
def cli(capsys):
    """Runs `pyre-rl` in this process, and gives its status and output."""

    def run(*arguments):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def hub(monkeypatch):
    """Points this process's Hub client at a stand-in, with a token that it accepts."""
    from huggingface_hub import constants
    from loopback import serving
    from stand_in_hub import TOKEN, StandInHub

    stand_in = StandInHub()
    with serving(stand_in) as stand_in.url:
        monkeypatch.setattr(constants, "ENDPOINT", stand_in.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield stand_in
