"""Answer one query, with bounds that tighten as you watch."""

import argparse
import gc
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from peakbound.cli.presenting import present
from peakbound.cli.serve import add_worker_argument
from peakbound.client import Client, connect
from peakbound.loading import is_name_on_server, load
from peakbound.options import QueryOptions, make_query
from peakbound_api.conventions import EXAMPLE_PREFIX
from peakbound_engine.errors import InvalidQueryError
from peakbound_engine.examples import load_example
from peakbound_engine.formats.evidence import read_evidence, read_targets
from peakbound_engine.network import Network
from peakbound_engine.query import Query, Task

# Below this, dividing a row by its sum changes nothing that the table of results shows.
NEGLIGIBLE_ADJUSTMENT = 1e-6
_ALLOCATIONS_PER_COLLECTION_WHILE_LOADING = 500_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_network_argument(parser)
    _add_question_arguments(parser)
    add_budget_arguments(parser.add_argument_group("budget"))
    parser.add_argument("--json", action="store_true", help="print each update as a line of JSON")
    parser.add_argument("--server", metavar="HOST:PORT", help="run the query on this server")


def add_network_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "network",
        metavar="NETWORK",
        help="a BIF or UAI file, gzipped or not; a built-in such as example:asia; "
        "or with --server the name of a stored network",
    )


def add_target_arguments(group: "argparse._ActionsContainer") -> None:
    group.add_argument(
        "-t",
        "--target",
        action="append",
        default=[],
        metavar="VAR",
        help="a variable whose posterior is wanted; repeat for more (default: all)",
    )
    group.add_argument("--targets-file", metavar="FILE", help="targets, such as a UAI .query file")


def _add_question_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("question")
    group.add_argument(
        "--task",
        choices=[task.value for task in Task],
        help="posteriors (the default), the probability of the evidence, "
        "the most probable complete state, or the most probable joint state of the targets",
    )
    group.add_argument("--top", type=int, metavar="K", help="for mpe and map: the K best")
    group.add_argument(
        "--separate",
        action="store_true",
        help="with --top: the best of each separate cluster, instead of near-copies",
    )
    add_target_arguments(group)
    group.add_argument(
        "-e",
        "--evidence",
        action="append",
        default=[],
        metavar="VAR=STATE",
        help="a finding; repeat for more",
    )
    group.add_argument(
        "--evidence-file", metavar="FILE", help='findings, as UAI .evid or .json {"var": "state"}'
    )


def add_budget_arguments(group: "argparse._ActionsContainer") -> None:
    group.add_argument(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help=f"stop with the bounds reached by then (default: {Query.time_limit:g})",
    )
    group.add_argument(
        "--tolerance",
        type=float,
        metavar="T",
        help="stop when every posterior interval is this narrow, or for other tasks when "
        f"1 - lower/upper is this small; 0 runs until exact (default: {Query.tolerance:g})",
    )
    group.add_argument("--memory-limit", metavar="SIZE", help="for all workers, such as 2GB")
    add_worker_argument(group)
    group.add_argument("--seed", type=int, metavar="N", help="seeds the search (default: 0)")


def run(options: argparse.Namespace) -> None:
    network, own_evidence = find_network(options)
    has_evidence = options.evidence or options.evidence_file is not None
    query = make_query(
        QueryOptions(
            task=options.task,
            evidence=_read_findings(options) if has_evidence else own_evidence,
            targets=targets_in(options),
            time_limit=options.time_limit,
            tolerance=options.tolerance,
            memory_limit=options.memory_limit,
            seed=options.seed,
            top=options.top,
            separate=options.separate,
        )
    )
    with connect_for(options, network) as client:
        present(client, network, options.network, query, as_json=options.json)


def targets_in(options: argparse.Namespace) -> list[str]:
    listed_targets = () if options.targets_file is None else read_targets(options.targets_file)
    return [*listed_targets, *options.target]


def connect_for(options: argparse.Namespace, network: Network | str) -> Client:
    """Connect, after saying how the network that will be asked differs from its file."""
    if isinstance(network, Network) and network.largest_adjustment > NEGLIGIBLE_ADJUSTMENT:
        print(
            "Note: rows that did not sum to 1 were divided by their sums, which changed an entry "
            f"by up to {network.largest_adjustment:.2g}. The bounds hold for the divided rows.",
            file=sys.stderr,
        )
    with _loading_libraries():
        return connect(options.server, workers=options.workers)


@contextmanager
def _loading_libraries() -> Iterator[None]:
    """Numba makes many lasting objects. Searching them for garbage slows both start and exit."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION_WHILE_LOADING)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*thresholds)


def find_network(options: argparse.Namespace) -> tuple[Network | str, Mapping[str, str]]:
    """The network or its name on the server, and the evidence that comes with it."""
    source: str = options.network
    if source.startswith(EXAMPLE_PREFIX):
        example = load_example(source.removeprefix(EXAMPLE_PREFIX))
        return example.network, example.evidence
    if options.server is not None and is_name_on_server(source):
        return source, {}
    return load(source), {}


def _read_findings(options: argparse.Namespace) -> dict[str, str]:
    findings = {} if options.evidence_file is None else dict(read_evidence(options.evidence_file))
    for finding in options.evidence:
        # At the first sign, since states such as ">=7.5" are common.
        variable, _, state = finding.partition("=")
        if not (variable and state):
            raise InvalidQueryError(f"A finding must be written VAR=STATE; got {finding!r}.")
        if findings.setdefault(variable, state) != state:
            raise InvalidQueryError(
                f"The evidence sets {variable!r} to both {findings[variable]!r} and {state!r}."
            )
    return findings
