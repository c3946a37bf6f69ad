"""Time the posteriors of the causes in large generated networks of noisy-OR gates.

There is no reference at this size, so updates are checked only against each other.
"""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import peakbound
from arguments import make_parser
from checking import consistency_faults
from peakbound import Client, Update
from reporting import exit_if_faulty, print_table, save_results
from timing import CERTIFIED_WIDTH, warm_client

_EXAMPLES = ["diagnosis-5000-20000-200-20-1", "diagnosis-5000-20000-200-60-1"]
_SHARES_OF_TIME = (0.1, 0.25, 0.5)


class Widths(NamedTuple):
    """Of the causes' posterior intervals in one update."""

    seconds: float
    widest: float
    mean: float
    certified_count: int


@dataclass(frozen=True)
class Diagnosis:
    build_seconds: float
    cause_count: int
    status: str
    widths: list[Widths]
    faults: list[str]


def widths_of(update: Update) -> Widths:
    assert update.marginals is not None
    # A cause has two states, whose intervals mirror each other.
    widths = (update.marginals.upper - update.marginals.lower).reshape(-1, 2).max(axis=1)
    certified_count = int(np.count_nonzero(widths <= CERTIFIED_WIDTH))
    return Widths(update.elapsed_seconds, widths.max(), widths.mean(), certified_count)


def diagnose(client: Client, name: str, time_limit: float) -> Diagnosis:
    started = time.perf_counter()
    network, evidence = peakbound.load_example(name)
    build_seconds = time.perf_counter() - started
    findings = {gate.child for gate in network.gates}
    causes = [one.name for index, one in enumerate(network.variables) if index not in findings]
    updates = list(
        client.stream(
            network, evidence=evidence, targets=causes, time_limit=time_limit, tolerance=0
        )
    )
    faults = [f"{name}: {fault}" for fault in consistency_faults(updates)]
    widths = list(map(widths_of, updates))
    return Diagnosis(build_seconds, len(causes), updates[-1].status, widths, faults)


def milestones(widths: list[Widths], time_limit: float) -> list[Widths]:
    """The first and last updates, and the newest at each share of the time."""
    newest = (
        max((one for one in widths if one.seconds <= share * time_limit), default=widths[0])
        for share in _SHARES_OF_TIME
    )
    return sorted({widths[0], *newest, widths[-1]})


def print_diagnoses(results: dict[str, Diagnosis], time_limit: float) -> None:
    print_table(
        ["Network", "Build (s)", "First update (s)", "Last update (s)", "Ended"],
        [
            [name, one.build_seconds, one.widths[0].seconds, one.widths[-1].seconds, one.status]
            for name, one in results.items()
        ],
    )
    print_table(
        ["Network", "Seconds", "Widest interval", "Mean width", "Causes certified"],
        [
            [name, *widths[:-1], f"{widths.certified_count:,} of {result.cause_count:,}"]
            for name, result in results.items()
            for widths in milestones(result.widths, time_limit)
        ],
    )


def main() -> None:
    options = make_parser(__doc__, 10.0, _EXAMPLES, reads_suites=False).parse_args()
    results = {}
    with warm_client() as client:
        for name in options.only:
            results[name] = diagnose(client, name.removeprefix("example:"), options.time_limit)
            save_results("diagnosis", results)
    print_diagnoses(results, options.time_limit)
    exit_if_faulty(fault for result in results.values() for fault in result.faults)


if __name__ == "__main__":
    main()
