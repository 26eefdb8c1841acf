"""A real `pyre-rl serve` on loopback."""

import tempfile
from contextlib import contextmanager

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
