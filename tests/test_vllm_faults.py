"""A server that is absent or unwell. What a working one does is tested on the real engine, in vllm_engine/."""

import pytest
from loopback import serving
from tiny import free_port

from pyre_sim.errors import RunError
from rollout.sampling.vllm_sampler import wants_vllm
from rollout.sampling.vllm_server import ServerSampler


def test_an_absent_server_is_named_with_the_command_that_starts_it(cli, tiny_config, tmp_path):
    port = free_port()
    server = f"trainer={{vllm_mode: server, vllm_server_port: {port}, vllm_server_timeout: 0.5}}"
    status, _, log = cli("train", tiny_config, "--out", tmp_path / "run", "--set", server)
    assert (status, f"127.0.0.1:{port}" in log, "vllm serve" in log) == (1, True, True)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("status", "retried"), [(503, True), (429, True), (401, False)])
def test_retries_are_bounded_and_only_for_passing_faults(status, retried):
    calls = []
    with (
        serving(lambda *call: (calls.append(call), (status, {}))[1]) as url,
        pytest.raises(RunError, match=str(status)),
    ):
        ServerSampler(url, "model", patience=2)
    assert 1 < len(calls) <= 4 if retried else len(calls) == 1


def test_another_service_on_the_port_is_recognised():
    with serving(lambda *_: (200, b"<html>")) as url, pytest.raises(RunError, match="not a vLLM server"):
        ServerSampler(url, "model", patience=1)


def test_the_reason_for_the_sampler_is_given():
    assert wants_vllm(None, has_gpu=False) == (False, "there is no GPU")
    assert wants_vllm(None, has_gpu=True) == (False, "vLLM is not installed")
