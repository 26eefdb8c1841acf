"""Policies by name: a scripted one, a run's folder, a model, adapter or network (local or Hub), or an endpoint."""

from collections.abc import Mapping
from hashlib import file_digest, sha256
from math import isfinite
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from pyre_sim.errors import UsageError, one_of, suggest
from pyre_sim.paths import expanded
from pyre_sim.registry import is_text_environment, load_world
from pyre_sim.user_files import validated
from pyre_sim.world import World
from rollout.policies.adapter_folder import read_loading
from rollout.policies.base import Policy, ScriptedPolicy
from rollout.policies.endpoint import ENDPOINT_PROMPT, Endpoint, EndpointPolicy
from rollout.policies.network import find_network, load_network_policy
from rollout.policies.saved_network import LAYOUT_FILE
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import PromptWriter

ADAPTER_FOLDER, POLICY_FOLDER = "adapter", "policy"
PRECISIONS = ("auto", "float32", "bfloat16")
SAMPLERS = ("auto", "transformers", "vllm")


def load_policy(
    name: str | Path,
    world: World,
    *,
    prompt: Mapping[str, Any] | None = None,
    temperature: float = 1.0,
    precision: str = "auto",
    sampler: str = "auto",
    vllm_server: str | None = None,
    endpoint: Endpoint | None = None,
    trust_remote_code: bool = False,
) -> Policy:
    """An adapter is prompted as it was trained, but for the settings in `prompt`. Close the policy when done."""
    if isinstance(name, str) and name.lower() in world.scripted_policies:
        return ScriptedPolicy(world, name.lower())
    if not (isfinite(temperature) and temperature >= 0):
        raise UsageError(f"the temperature must be 0 or more, not {temperature}")
    if _names_an_endpoint(name):
        settings = validated(PromptSettings, {**ENDPOINT_PROMPT, **world.prompt_defaults, **(prompt or {})}, "prompt")
        endpoint = endpoint or Endpoint()
        if "://" in str(name):
            endpoint = endpoint._replace(base_url=str(name))
        elif ":" in str(name):
            endpoint = endpoint._replace(model=str(name).partition(":")[2])
        return EndpointPolicy(PromptWriter(world, settings), endpoint, temperature)
    source = _locate(str(name), world)
    precision, sampler = one_of(precision, PRECISIONS, "precision"), one_of(sampler, SAMPLERS, "sampler")
    if network := find_network(source):
        return load_network_policy(network, world, temperature)

    # Imported here, so that scripted policies start without torch.
    from rollout.policies.saved_model import load_model_policy

    return load_model_policy(
        source, world, prompt or {}, temperature, precision, sampler, vllm_server, trust_remote_code
    )


def open_world(
    name: str, scenario: str | Path | None, server: str | None, environment: Mapping[str, Any] | None = None
) -> World:
    """With `server`, the world's episodes are played there."""
    if server is None:
        return load_world(name, scenario, environment)
    if scenario is not None:
        raise UsageError("a server plays its own scenarios: give a scenario or --server, not both")
    if is_text_environment(name):
        raise UsageError("--server is for our own worlds: name any other server as --world openenv:URL")
    from rollout.environments.remote import RemoteWorld

    return RemoteWorld(load_world(name, None, environment), server)


def _names_an_endpoint(name: str | Path) -> bool:
    """`openai`, `openai:MODEL`, or a URL."""
    return isinstance(name, str) and name.lower().partition(":")[0] in ("openai", "http", "https")


def may_be_a_language_model(name: str, world: World) -> bool:
    """As far as can be told without asking the Hub."""
    if name.lower() in world.scripted_policies or _names_an_endpoint(name):
        return False
    return not Path(_locate(name, world), LAYOUT_FILE).is_file()


def public_name(name: str) -> str:
    """Without a path or an address, for a page that others will read."""
    if _names_an_endpoint(name):
        return "endpoint"
    path = Path(name)
    if not path.is_absolute():
        return name
    return path.parent.name if path.name.removeprefix("best_") in (ADAPTER_FOLDER, POLICY_FOLDER) else path.name


def identify(name: str, world: World) -> dict[str, str]:
    """What tells this policy from another, and is the same on every machine that has a copy of it."""
    if name.lower() in world.scripted_policies:
        return {"name": name.lower()}
    if _names_an_endpoint(name):
        return {"name": "endpoint"}
    folder = Path(_locate(name, world))
    if not folder.is_dir():
        # A model that has been loaded is in the cache, in a folder named for its commit.
        cached = (try_to_load_from_cache(name, file) for file in (LAYOUT_FILE, "adapter_config.json", "config.json"))
        return {"name": name, "commit": next((Path(path).parent.name for path in cached if isinstance(path, str)), "")}
    digest = sha256()
    for path in sorted([*folder.glob("*.safetensors"), *folder.glob("*model*.bin"), *folder.glob(LAYOUT_FILE)]):
        with path.open("rb") as file:
            digest.update(file_digest(file, "sha256").digest())
    # The same adapter is another policy on a quantised base.
    if quantisation := read_loading(folder).quantization_config:
        digest.update(quantisation.model_dump_json(exclude_defaults=True).encode())
    return {"name": expanded(name).resolve().name, "weights_sha256": digest.hexdigest()}


def model_folder(name: str) -> str | None:
    """The folder of that name, or the adapter or PPO policy in it if it is a run's."""
    folder = expanded(name)
    if name and any((folder / own).exists() for own in ("config.json", "adapter_config.json")):
        return str(folder)
    if (folder / ADAPTER_FOLDER).is_dir():
        return str(folder / ADAPTER_FOLDER)
    if (folder / POLICY_FOLDER / LAYOUT_FILE).exists():
        return str(folder / POLICY_FOLDER)
    if (folder / "run.json").exists():
        raise UsageError(f"the run in {name} has no policy or adapter yet: finish it with 'pyre-rl train --resume'")
    return str(folder) if name and folder.is_dir() else None


def _locate(name: str, world: World) -> str:
    if folder := model_folder(name):
        return folder
    if name.count("/") != 1 or expanded(name).parent.is_dir():
        raise UsageError(
            f"unknown policy {name!r}: it is no scripted policy, folder or Hub id (owner/name). "
            + suggest(name, world.scripted_policies)
        )
    return name
