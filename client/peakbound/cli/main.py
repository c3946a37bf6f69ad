"""The entry point: chooses a subcommand, and turns errors into exit statuses."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from peakbound.cli import batch, demo, query, serve
from peakbound_engine.errors import InvalidInputError, PeakboundError

ANSWERED, FAILED, BAD_INPUT = 0, 1, 2


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Names may not fit the locale.
    # gRPC's own log lines would only repeat our messages, less clearly.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
        sys.stdout.flush()
    except PeakboundError as error:
        print(f"peakbound: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InvalidInputError) else FAILED
    except KeyboardInterrupt:
        print("peakbound: interrupted.", file=sys.stderr)
        return FAILED
    except BrokenPipeError:
        # The reader has all it wants. Python's last flush needs somewhere to go.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"peakbound: {error}", file=sys.stderr)
        return FAILED
    return ANSWERED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="peakbound",
        description="Guaranteed, ever tighter bounds on queries to discrete Bayesian networks.",
        epilog="Try: peakbound query example:asia -e xray=yes -t lung",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in {"query": query, "batch": batch, "serve": serve, "demo": demo}.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
