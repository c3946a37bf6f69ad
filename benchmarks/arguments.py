"""The command-line options that the benchmarks share."""

import argparse
from collections.abc import Sequence
from pathlib import Path

# The targets are stated for two workers, and the peers get as many cores.
WORKER_COUNT = 2


def make_parser(
    description: str | None,
    time_limit: float,
    names: Sequence[str] | None = None,
    reads_suites: bool = True,
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if reads_suites:
        parser.add_argument("suites", type=Path, help="the folder of the public suites")
    parser.add_argument(
        "--only",
        nargs="+",
        default=names,
        metavar="NAME",
        help=f"the networks to run (default: {' '.join(names or ['all'])})",
    )
    parser.add_argument(
        "--time-limit",
        type=float,
        default=time_limit,
        metavar="SECONDS",
        help="for each run (default: %(default)s)",
    )
    return parser
