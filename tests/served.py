"""A real `pyre-rl serve` on loopback."""

import tempfile
from argparse import ArgumentParser
from contextlib import contextmanager
from threading import Thread

from pyre_rl.commands import serve as serve_command
from pyre_rl.server.child import child_server
from pyre_sim.errors import RunError


@contextmanager
def served(*arguments, **variables):
    """Yields the URL: `with served("--max-sessions", 2, PYRE_SEED=7) as url`. A traceback in its log is a failure."""
    with tempfile.TemporaryFile("a+") as log:

        def logged():
            log.seek(0)
            return log.read()[-4000:]

        try:
            with child_server(
                [*map(str, arguments)], {key: str(value) for key, value in variables.items()}, log
            ) as url:
                yield url
        except RunError as error:
            error.add_note(logged())
            raise
        log.seek(0)
        assert "Traceback" not in log.read(), logged()


@contextmanager
def served_here(*arguments):
    """The same on a thread, which spares the seconds that a new process takes. It sees this one's variables."""
    serve_command.add_arguments(parser := ArgumentParser())
    app = serve_command.application(parser.parse_args([*map(str, arguments)]))
    from pyre_rl.server.listening import _listener, web_server

    server = web_server(app)
    with _listener("127.0.0.1", 0) as listener:
        (thread := Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
