"""A user's program, with every Python name that the release's README and docs offer. It prints its findings as JSON.

Run it in a copy of `data/`. The modules run with `-m`, and the cards' snippets, are in test_release_interface.py.
"""

import asyncio
import json
import os
import socket
import sys
from contextlib import closing, contextmanager, redirect_stdout
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

# As if a package had been installed, with the entry point of the world below.
SITE = TemporaryDirectory()
(INFO := Path(SITE.name, "cellar-1.0.dist-info")).mkdir()
(INFO / "METADATA").write_text("Metadata-Version: 2.1\nName: cellar\nVersion: 1.0\n")
(INFO / "entry_points.txt").write_text("[pyre_rl.worlds]\ncellar = cellar:Cellar\ngraded = graded:Graded\n")
sys.path += [SITE.name, str(Path("inputs").resolve())]

import gymnasium  # noqa: E402
import numpy as np  # noqa: E402
import requests  # noqa: E402
import uvicorn  # noqa: E402

from pyre_rl.client import PyreAction, PyreEnv, PyreObservation, PyreState  # noqa: E402
from pyre_sim import Ending, UsageError, kit, load_world  # noqa: E402
from reward import Scorer  # noqa: E402
from rollout import Endpoint, evaluate, load_policy  # noqa: E402

WORLDS = ("pyre", "wildfire", "rescue", "flood", "epidemic", "cellar", "graded")


def digest(text):
    return sha256(text.encode()).hexdigest()[:16]


def refuses(call, *arguments):
    try:
        call(*arguments)
    except UsageError:
        return True
    return False


def worlds():
    found = {
        "default": load_world().name,
        "scenario": load_world(name="pyre", scenario="inputs/room.yaml").difficulties,
        "endings": {ending.name: int(ending) for ending in Ending},
        "refusals": [refuses(load_world, "nowhere"), refuses(load_policy, "nobody", load_world())],
    }
    for name in (*WORLDS, "flood+epidemic"):
        world = load_world(name)
        scorer, episodes = Scorer(world), world.reset([1, 2], world.difficulties[0])
        rows = episodes.running()
        facts = episodes.step(rows, episodes.scripted("explorer", rows))
        found[name] = {
            "name": world.name,
            "difficulties": dict.fromkeys(world.difficulties),
            "labels": world.labels,
            "call": world.action_text(world.parse_action(world.action_text(world.idle_action))),
            "facts": dict.fromkeys(facts.dtype.names if "+" not in name else ()),
            "scores": dict(zip(scorer.names, scorer(facts).T, strict=True)),
            "weights": dict(zip(scorer.names, scorer.weights, strict=True)),
            "published": scorer.published,
            "policies": {
                policy: evaluate(world, load_policy(policy, world), world.difficulties[0], episodes=2)["mean_return"]
                for policy in world.scripted_policies
            },
            "encodings": {
                key: {
                    **{field: getattr(encoding, field) for field in ("name", "size", "slots", "frames", "privileged")},
                    "sums": [np.sum(part, dtype=float) for part in episodes.encode(key, rows)],
                }
                for key, encoding in world.encodings.items()
            },
        }
    return found


def own_rubrics():
    world = load_world()
    custom = {"bumps": "inputs/rubrics.py:bump_penalty", "restless": "rubrics:restless"}
    scorer, episodes = Scorer(world, weights={"bumps": 2}, custom=custom), world.reset([0], "easy")
    west = np.array([world.parse_action("move(direction='west')")])
    return [scorer(episodes.step(episodes.running(), west))[0] @ scorer.weights for _ in range(15)]


def own_world_kit():
    call = kit.read_call('First wait(). Then {"action": "dig", "depth": 2}', {"wait": (), "dig": ("depth",)})
    tile = kit.Tile("~~", "#ffffff", "#005fd7")
    return {
        "call": [call.verb, call.arguments, kit.read_call("nothing", {"wait": ()})],
        "tile": [tile.glyph, tile.colour, tile.background],
        "shared": [kit.Ending is Ending, isinstance(load_world("cellar"), kit.ArrayWorld), callable(kit.draws)],
    }


class Walker(BaseHTTPRequestHandler):
    """An endpoint that always goes east."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append({**request, "key": self.headers["Authorization"]})
        message = {"role": "assistant", "content": "move(direction='east')"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}).encode())

    def log_message(self, *_):
        pass


def policies():
    world = load_world("pyre", Path("inputs/room.yaml"))
    [level] = world.difficulties
    found = {
        "explorer": evaluate(load_world(), load_policy("explorer", load_world()), "hard", episodes=20),
        "network": evaluate(world, load_policy(Path("runs/ppo"), world), level, 2, 1, validation=True),
    }
    with HTTPServer(("127.0.0.1", 0), Walker) as server:
        server.asked = []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        endpoint = Endpoint(base_url=url, model="walker", api_key="key", concurrency=1, retries=0, timeout=30)
        with closing(load_policy("openai", world, prompt={"max_tokens": 9}, temperature=0.5, endpoint=endpoint)) as it:
            found["endpoint"] = evaluate(world=world, policy=it, difficulty=level, episodes=1, seed=2)
        server.shutdown()
    return found | {"request": server.asked[0]}


def _played(env, **reset):
    observation, info = env.reset(seed=0, **reset)
    assert env.action_space.contains(env.action_space.sample(mask=info["action_mask"]))
    assert env.observation_space.contains(observation)
    masks = [info["action_mask"], env.unwrapped.action_masks()]
    observation, reward, terminated, truncated, info = env.step(int(np.flatnonzero(masks[1])[0]))
    return {
        "observation": digest(observation) if isinstance(observation, str) else np.sum(observation, dtype=float),
        "slots": env.action_space.n,
        "masks": [[str(mask.dtype), mask.sum()] for mask in masks],
        "step": [reward, terminated, truncated],
        "info": {key: info[key] for key in ("seed", "is_success", "rubrics", "score") if key in info},
    }


def environments():
    found = {name: _played(gymnasium.make(f"{name.title()}-v0")) for name in WORLDS}
    found["imported"] = _played(gymnasium.make("rollout:Pyre-v0", difficulty="hard"))
    found["published"] = _played(gymnasium.make("Pyre-v0", observation="grid", encoding="published"))
    found["options"] = _played(gymnasium.make("Pyre-v0"), options={"difficulty": "hard"})
    text = gymnasium.make("Pyre-v0", observation="text", style="brief", memory="map", render_mode="ansi")
    found["text"] = _played(text) | {"look": text.step("look(direction='east')")[:2], "ansi": bool(text.render())}
    picture = gymnasium.make("Pyre-v0", scenario="inputs/room.yaml", render_mode="rgb_array")
    found["scenario"] = _played(picture) | {"picture": [picture.render().ndim, str(picture.render().dtype)]}
    for name, mode in {"vector": {}, "sync": {"vectorization_mode": "sync"}}.items():
        batch = gymnasium.make_vec("Pyre-v0", num_envs=3, difficulty="hard", **mode)
        _, infos = batch.reset(seed=0)
        observations, *outcome, infos = batch.step(infos["action_mask"].argmax(axis=1))
        found[name] = [observations.sum(axis=1, dtype=float), *outcome, infos["seed"]]
    return found


@contextmanager
def _asgi_server():
    """What a host does with the `app` in openenv.yaml."""
    server = uvicorn.Server(uvicorn.Config("pyre_rl.server.asgi:app", log_level="error", ws_max_size=1048576))
    server.config.load()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


async def _awaited(url):
    async with PyreEnv(url) as env:
        await env.reset(difficulty="easy", seed=7)
        return (await env.step(PyreAction(action="look", direction="east"))).observation.narrative


def client():
    with _asgi_server() as url:
        with PyreEnv(url) as env:
            env.reset(difficulty="easy", seed=7)
            env.step(PyreAction(action="wait"))
            env.step(PyreAction(action="door", target_id="door_1", door_state="open"))
            result, state = env.step(PyreAction(action="move", direction="north")), env.state()
        observation = result.observation
        return {
            "health": requests.get(f"{url}/health", timeout=30).json(),
            "types": [isinstance(observation, PyreObservation), isinstance(state, PyreState)],
            "result": [observation.narrative, result.reward, result.done, observation.metadata["rubrics"]],
            "observation": observation.model_dump(exclude={"map_state", "metadata"}),
            "map_state": dict.fromkeys(observation.map_state.model_dump()),
            "state": dict.fromkeys(state.model_dump()) | {"seed": state.seed, "ending": state.ending},
            "awaited": asyncio.run(_awaited(url)),
        }


if __name__ == "__main__":
    for variable in [name for name in os.environ if name.startswith(("PYRE_", "WILDFIRE_"))]:
        del os.environ[variable]
    with SITE, redirect_stdout(sys.stderr):
        findings = {use.__name__: use() for use in (worlds, own_rubrics, own_world_kit, policies, environments, client)}
    print(json.dumps(findings, default=lambda value: value.tolist()))
