"""The routes of `vllm serve` that training uses, over a transformers model. vllm_engine/ tests the real one."""

import json
import threading
from contextlib import contextmanager

import torch
from loopback import serving
from peft import PeftModel
from transformers import AutoModelForCausalLM


class StandInVllm:
    def __init__(self, model, largest_rank=64):
        self.model = str(model)
        self.largest_rank = largest_rank
        self.loaded = {self.model: (self.model, self._base())}
        self.loads = []
        """The name of every adapter that it was asked to load."""
        self.down = False
        self.before_completion = lambda name: None
        self._lock = threading.Lock()

    def _base(self):
        return AutoModelForCausalLM.from_pretrained(self.model, dtype=torch.float32)

    def options(self):
        return f"trainer={{vllm_mode: server, vllm_server_base_url: '{self.url}', vllm_server_timeout: 60}}"

    def adapters(self):
        return [name for name in self.loaded if name != self.model]

    def restart(self):
        self.loaded = {self.model: self.loaded[self.model]}

    def __call__(self, method, path, headers, body):
        request = json.loads(body or "{}")
        if path == "/v1/completions":
            self.before_completion(request["model"])
        if self.down:
            return 503, {}
        with self._lock, torch.no_grad():
            return getattr(self, path.removeprefix("/v1/"))(**request)

    def models(self):
        parents = {name: None if name == self.model else self.model for name in self.loaded}
        return 200, {"data": [{"id": n, "root": root, "parent": parents[n]} for n, (root, _) in self.loaded.items()]}

    def load_lora_adapter(self, lora_name, lora_path):
        self.loads.append(lora_name)
        if lora_name in self.loaded:
            return 400, {}
        model = PeftModel.from_pretrained(self._base(), lora_path, torch_device="cpu")
        if model.peft_config["default"].r > self.largest_rank:
            return 500, {"error": "LoRA rank is greater than max_lora_rank"}
        self.loaded[lora_name] = lora_path, model
        return 200, {}

    def unload_lora_adapter(self, lora_name):
        return (200 if self.loaded.pop(lora_name, None) else 404), {}

    def completions(self, model, prompt, max_tokens, temperature, n=1, seed=0, allowed_token_ids=(), **options):
        if model not in self.loaded:
            return 404, {}
        ids, steps = torch.tensor([prompt] * n), []
        generator = torch.Generator().manual_seed(seed)
        for _ in range(max_tokens):
            logits = self.loaded[model][1](ids).logits[:, -1] / temperature
            if allowed_token_ids:
                logits[:, sorted(set(range(logits.shape[1])) - set(allowed_token_ids))] = -torch.inf
            steps.append(logits.log_softmax(-1))
            ids = torch.cat([ids, torch.multinomial(steps[-1].exp(), 1, generator=generator)], dim=1)
        choices = []
        for row, tokens in enumerate(ids[:, len(prompt) :].tolist()):
            ends = [at + 1 for at, token in enumerate(tokens) if token in options.get("stop_token_ids", ())]
            tokens = tokens[: min(ends, default=max_tokens)]
            drawn = [steps[at][row, token].item() for at, token in enumerate(tokens)]
            top = [{f"token_id:{label}": steps[0][row, label].item() for label in allowed_token_ids}] * len(tokens)
            choices.append(
                {"index": row, "token_ids": tokens, "logprobs": {"token_logprobs": drawn, "top_logprobs": top}}
            )
        return 200, {"choices": choices}


@contextmanager
def stand_in_vllm(model, **options):
    server = StandInVllm(model, **options)
    with serving(server) as server.url:
        yield server
