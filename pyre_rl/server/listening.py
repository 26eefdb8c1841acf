"""Putting the application on a port."""

import os
import socket

import uvicorn
from starlette.types import ASGIApp

from pyre_rl.server.child import ANNOUNCEMENT
from pyre_rl.server.settings import MAX_MESSAGE_BYTES
from pyre_sim import UsageError

SECONDS_TO_FINISH = 3


def serve(app: ASGIApp, host: str, port: int) -> None:
    server = web_server(app)
    with _listener(host, port) as listener:
        address, port = listener.getsockname()[:2]
        print(f"{ANNOUNCEMENT}http://{f'[{address}]' if ':' in address else address}:{port}", flush=True)
        server.run([listener])


def web_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws_max_size=MAX_MESSAGE_BYTES,
        # Messages are small and many, and one thread would compress them all.
        ws_per_message_deflate=False,
        # A client that is busy with a model answers no pings. The idle limit frees a dead one's place.
        ws_ping_timeout=None,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)


def _listener(host: str, port: int) -> socket.socket:
    """Opened here, since uvicorn answers a port in use with a log line, and does not say which port 0 became."""
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else error
        raise UsageError(f"cannot listen on {host} port {port}: {cause}. Choose another --host or --port.") from error
    # asyncio sets this only on sockets of its own making. Without it a small answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
