"""Both modes against the real vLLM engine. scripts/test-vllm builds the environment that these need."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
import requests
from datasets import load_dataset
from tiny import free_port, metrics, plain_logprobs, python

from pyre_sim import load_world
from rollout import load_policy
from rollout.sampling.vllm_server import ServerSampler
from train.pool import Pool
from train.trl_bridge.samplers import choose_sampler

WORLD = load_world()
ENGINE_ENVIRONMENT = {
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
    "MASTER_ADDR": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1",
    "TORCH_COMPILE_DISABLE": "1",
    "OMP_NUM_THREADS": "1",
}
FREE = {"answers": "free", "max_tokens": 6}


def engine_environment():
    return os.environ | ENGINE_ENVIRONMENT


class Server:
    def __init__(self, model, log):
        self.model, self.log, self.port = model, log, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        # This build's `vllm` command does not start, so its server module is run directly.
        command = f"-m vllm.entrypoints.openai.api_server --host 127.0.0.1 --port {self.port} --dtype float32"
        command += " --enable-lora --logprobs-mode processed_logprobs --generation-config vllm --enforce-eager --model"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, *command.split(), self.model],
                # The model runs in the engine's process, which spares a third import of vLLM.
                env=engine_environment() | {"VLLM_ENABLE_V1_MULTIPROCESSING": "0"},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        for _ in range(600):
            assert self.process.poll() is None, self.log.read_text()[-4000:]
            with suppress(requests.ConnectionError):
                self.adapters()
                return
            time.sleep(1)
        pytest.fail("the server did not start")

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def adapters(self):
        return [
            entry["id"] for entry in requests.get(f"{self.url}/v1/models", timeout=60).json()["data"] if entry["parent"]
        ]

    def loads_since_start(self):
        return self.log.read_text().count('/v1/load_lora_adapter HTTP/1.1" 200')

    def options(self):
        return f"trainer={{vllm_mode: server, vllm_server_base_url: '{self.url}', vllm_server_timeout: 60}}"


@pytest.fixture(scope="module")
def server(tiny_model, tmp_path_factory):
    server = Server(tiny_model, tmp_path_factory.mktemp("server") / "log")
    try:
        server.start()
        yield server
    finally:
        server.kill()


@contextmanager
def after_each_rollout(act):
    real = Pool.advance
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Pool, "advance", lambda pool, *given: (real(pool, *given), act()))
        yield


@pytest.mark.parametrize("prompt", [{}, FREE])
def test_an_exported_adapter_gives_its_trained_logprobs_in_vllm(server, trained_run, tiny_model, prompt):
    served = load_policy(trained_run, WORLD, prompt=prompt, temperature=0.7, vllm_server=server.url)
    local = load_policy(trained_run, WORLD, prompt=prompt, precision="float32").sampler.model
    base, changed = load_policy(tiny_model, WORLD, precision="float32").sampler.model, []
    for group in served.answers(WORLD.reset(range(4), "hard"), np.arange(4), 3):
        assert len(group) == 3
        for ids, logprobs in (answer.completion for answer in group):
            sequence = (group[0].request.prompt_ids, ids, group[0].request.allowed_ids, 0.7)
            assert logprobs == pytest.approx(plain_logprobs(local, *sequence), abs=1e-3)
            changed.append(abs(logprobs[0] - plain_logprobs(base, *sequence)[0]))
    assert max(changed) > 0.1
    served.close()
    assert server.adapters() == []


@pytest.mark.parametrize("answers", ["choice", "free"])
def test_training_against_the_server(cli, server, tiny_config, tmp_path, answers):
    loaded = []
    settings = [server.options(), f"prompt.answers={answers}", "trainer.temperature=0.8", "trainer.entropy_coef=0.5"]
    with after_each_rollout(lambda: loaded.append(server.adapters())):
        status, _, log = cli("train", tiny_config, "--out", tmp_path, "--set", *settings, "trainer.max_steps=11")
    rows = metrics(tmp_path)
    assert (status, "Sampling with vllm-server" in log) == (0, True)
    assert max(row["sampler_gap"] for row in rows) < 1e-3 < rows[10]["kl"]
    assert rows[-1]["sampling/importance_sampling_ratio/mean"] == pytest.approx(1, abs=0.01)
    assert len({name for [name] in loaded}) == 11
    assert (server.adapters(), (tmp_path / "served").exists()) == ([], False)


def test_whole_conversations_train_against_the_server(cli, server, tiny_config, tmp_path):
    world = f"world={Path(__file__).parents[1] / 'own' / 'flaky.py'}:Flaky"
    settings = [
        server.options(),
        world,
        "curriculum.mix=null",
        "evaluation.difficulties=null",
        "trainer.entropy_coef=0.1",
    ]
    status, _, log = cli("train", tiny_config, "--out", tmp_path, "--set", *settings, "trainer.max_steps=2")
    assert status == 0, log
    assert all(row["sampler_gap"] < 1e-3 < row["grad_norm"] and row["episode_steps"] == 4 for row in metrics(tmp_path))


def test_the_server_as_an_openai_endpoint(cli, server, tiny_model, tmp_path):
    """At temperature 0 the endpoint says what the same model says in this process."""
    scenario = Path(__file__).parents[1] / "scenarios" / "shut_the_fire_in.yaml"
    options = ["--scenario", scenario, "--episodes", 2, "--answers", "free", "--style", "brief", "--max-tokens", 4]
    completions = []
    for name, policy in {"endpoint": f"{server.url}/v1", "local": tiny_model}.items():
        exact = ["--temperature", 0, "--precision", "float32", "--out", tmp_path / name]
        assert cli("rollout", "--policy", policy, *options, *exact)[0] == 0
        # A random model stops in the middle of characters, whose bytes vLLM holds back and transformers marks.
        texts = load_dataset(str(tmp_path / name), split="train")["completion"]
        completions.append([text.rstrip("\N{REPLACEMENT CHARACTER}") for text in texts])
    assert completions[0] == completions[1]
    assert len(completions[0]) == 40 and any(completions[0])


def test_a_server_with_another_model_is_refused(cli, server, tiny_model, tiny_config, tmp_path):
    other = shutil.copytree(tiny_model, tmp_path / "other")
    status, _, log = cli("train", tiny_config, "--out", tmp_path / "run", "--set", server.options(), f"model={other}")
    assert (status, f"serves {tiny_model}, not {other}" in log, (tmp_path / "run").exists()) == (1, True, False)


def test_a_server_that_dies_leaves_a_checkpoint_and_one_that_returns_is_sent_the_adapter(
    cli, server, tiny_config, trained_run, tmp_path
):
    waiting = load_policy(trained_run, WORLD, vllm_server=server.url)
    rollouts = []

    def die_after_two():
        rollouts.append(None)
        if len(rollouts) == 2:
            server.kill()
            monkey.setattr(ServerSampler, "_patience", property(lambda _: 1.0), raising=False)

    with pytest.MonkeyPatch.context() as monkey, after_each_rollout(die_after_two):
        status, _, log = cli("train", tiny_config, "--out", tmp_path, "--set", server.options())
    assert (status, "no answer" in log, "Update 2 is saved" in log) == (1, True, True)
    server.start()
    assert cli("train", "--resume", "--out", tmp_path)[0] == 0
    assert [row["step"] for row in metrics(tmp_path)] == [1, 2, 3, 4]
    assert len(waiting.act(WORLD.reset([0], "hard"), np.arange(1)).actions) == 1
    waiting.close()


def test_overlap_is_corrected_and_outlives_a_restart(cli, server, tiny_config, tmp_path):
    rollouts, restarts = [], []

    def restart_before_the_fourth_batch():
        rollouts.append(None)
        if len(rollouts) == 3:
            server.kill()
            restarts.append(pool.submit(server.start))

    settings = [server.options(), "trainer.vllm_server_timeout=600", "overlap=true", "trainer.max_steps=6"]
    with ThreadPoolExecutor(1) as pool, after_each_rollout(restart_before_the_fourth_batch):
        status, _, log = cli("train", tiny_config, "--out", tmp_path, "--set", *settings)
    restarts[0].result()
    assert (status, server.adapters()) == (0, []), log
    # The new process was sent an adapter for each of the three batches that were left.
    assert server.loads_since_start() >= 3
    first, *later = metrics(tmp_path)
    assert [row["staleness"] for row in later] == [1] * 5
    assert first["sampler_gap"] < 1e-3 < min(row["sampler_gap"] for row in later)
    assert all(row["sampling/importance_sampling_ratio/max"] > 1.001 for row in later)


def test_colocated_training(tiny_config, tmp_path):
    python(Path(__file__).with_name("colocated.py"), tiny_config, tmp_path, env=engine_environment())
    rows, report = metrics(tmp_path / "run"), json.loads((tmp_path / "report.json").read_text())
    assert json.loads((tmp_path / "run" / "run.json").read_text())["sampler"] == "vllm-colocate"
    assert max(row["sampler_gap"] for row in rows) < 0.02
    assert report["free_gap"] < 0.02
    assert report["free_gap_to_base"] > 0.2
    assert report["base_weights_unchanged"] and report["prefix_caching"]
    assert report["requests"] == 4


def test_the_colocated_engine_sees_small_updates_in_bfloat16(tiny_config):
    script = Path(__file__).parents[2] / "scripts" / "sampler_fidelity.py"
    figures = json.loads(python(script, tiny_config, 25, env=engine_environment()).stdout.splitlines()[-1])
    assert figures["share_engine_with_trls_sync"] < 0.85
    assert 0.9 < figures["share_engine"] < 1.1
    assert 0.9 < figures["share_trainer"] < 1.1


def test_eval_with_the_engine_in_process_matches_transformers(cli, trained_run):
    command = [
        "eval",
        "--policy",
        trained_run,
        "--difficulty",
        "extreme",
        "--episodes",
        3,
        "--precision",
        "float32",
        "--json",
    ]
    engine = json.loads(python("-m", "pyre_rl", *command, "--sampler", "vllm", env=engine_environment()).stdout)
    local = json.loads(cli(*command)[1])
    assert (engine["decoding"]["sampler"], local["decoding"]["sampler"]) == ("vllm", "transformers")
    assert engine["rubrics"] == local["rubrics"]


def test_the_benchmark_adds_colocated_vllm_as_a_second_peer(tiny_config):
    # The benchmark sizes the engine's cache itself.
    environment = {key: value for key, value in engine_environment().items() if key != "VLLM_CPU_KVCACHE_SPACE"}
    command = ["bench", "train", "--config", tiny_config, "--workload", "brief-free", "--rounds", 1, "--json"]
    stock, colocated = map(json.loads, python("-m", "pyre_rl", *command, env=environment).stdout.splitlines())
    assert (stock["peer_name"], colocated["peer_name"]) == ("trl.GRPOTrainer", "trl.GRPOTrainer with colocated vLLM")
    assert colocated["peer_mean_answer_tokens"] == colocated["mean_answer_tokens"] == 12
    assert colocated["peer_sampler_precision"] == colocated["precision"] == "float32"
    assert colocated["ours"] == stock["ours"]


def test_with_a_gpu_vllm_is_the_default(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert choose_sampler({}) == ("colocate", "there is a GPU and vLLM is installed")
    assert choose_sampler({"use_vllm": False}).kind == "transformers"
