"""A stand-in for a vLLM server on other devices: it takes a set time to answer, and none of this machine's."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import log
from time import sleep
from typing import Any


class PacedServer(ThreadingHTTPServer):
    """It runs no model: all labels are equally likely, and a free answer repeats its prompt's last token."""

    request_queue_size = 256

    def __init__(self, model: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.seconds = 0.0
        """For each request. Those of one batch wait together."""
        self.url = f"http://127.0.0.1:{self.server_port}"


def _choices(request: dict[str, Any]) -> list[dict[str, Any]]:
    allowed = request.get("allowed_token_ids") or request["prompt"][-1:]
    length, logprob = request["max_tokens"], -log(len(allowed))
    logprobs = {
        "token_logprobs": [logprob] * length,
        "top_logprobs": [{f"token_id:{token}": logprob for token in allowed}] * length,
    }
    return [
        {"index": index, "token_ids": allowed[:1] * length, "logprobs": logprobs}
        for index in range(request.get("n", 1))
    ]


class _Handler(BaseHTTPRequestHandler):
    server: PacedServer

    def do_GET(self) -> None:
        self._send({"data": [{"id": self.server.model}]})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/v1/completions":
            sleep(self.server.seconds)
            self._send({"choices": _choices(request)})
        else:
            self._send({})

    def _send(self, content: dict[str, Any]) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_: Any) -> None:
        pass
