"""Time everyday queries and batches beside pyAgrum and pgmpy, and print Markdown tables.

    python benchmarks/everyday.py FOLDER [--part queries|batches|scaling] [--network NAME]

FOLDER holds networks from the bnlearn repository, as NAME.bif.gz. Needs the `benchmark` extra, and
Linux for the caps on the peers.
"""

import argparse
from pathlib import Path

from everyday_parts import batches, queries, scaling

PARTS = ("queries", "batches", "scaling")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=PARTS, action="append", help="default: all")
    parser.add_argument("--network", action="append", metavar="NAME", help="default: all")
    parser.add_argument("--rows", type=int, default=100_000, help="in a batch")
    parser.add_argument(
        "--cap", type=float, default=5, metavar="SECONDS", help="for a peer on one network"
    )
    options = parser.parse_args()
    parts = options.part or PARTS

    def paths(names: tuple[str, ...]) -> list[Path]:
        return [options.folder / f"{name}.bif.gz" for name in options.network or names]

    if "queries" in parts:
        queries.report(paths(queries.NETWORKS), options.cap)
    if "batches" in parts:
        batches.report(paths(batches.NETWORKS), options.rows, options.cap)
    if "scaling" in parts:
        scaling.report()


if __name__ == "__main__":
    main()
