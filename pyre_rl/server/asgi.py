"""`pyre-rl serve` on PYRE_WORLD with default options, for the hosts that run uvicorn on the `app` in openenv.yaml."""

from argparse import ArgumentParser

from pyre_rl.commands import serve as serve_command

_parser = ArgumentParser()
serve_command.add_arguments(_parser)
app = serve_command.application(_parser.parse_args([]))
