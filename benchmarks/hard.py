"""Time Peakbound, cotengra and pyAgrum on the hard networks, each with two cores.

Certified means upper / lower <= 1.01, or that no posterior interval is wider than 0.01.
Everyone's clock starts after imports and loading, and includes planning.
"""

import argparse
import importlib.util
import statistics
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from arguments import make_parser
from peakbound import Client
from peers.exact import PEERS_BY_TASK, Attempt, attempt
from plots import draw_certified, draw_gaps
from reporting import exit_if_faulty, geometric_mean, print_progress, print_table, save_results
from suites import Instance, read_suite
from timing import CERTIFIED_LOG10_GAP, Trace, run_instance, warm_client


@dataclass(frozen=True)
class Contest:
    name: str
    ours: Trace
    peers: dict[str, Attempt]
    # The best peer's recorded gap after 10 s, where no peer certifies, on record or in this run.
    gap_to_catch: float | None

    @property
    def caught_up_seconds(self) -> float | None:
        return None if self.gap_to_catch is None else self.ours.seconds_to_gap(self.gap_to_catch)

    @property
    def certified_seconds(self) -> dict[str, float | None]:
        theirs = {peer: result.seconds for peer, result in self.peers.items()}
        return {"Peakbound": self.ours.certified_seconds, **theirs}


def hold_contest(client: Client, instance: Instance, task: str, time_limit: float) -> Contest:
    ours, _ = run_instance(client, instance, task, time_limit)
    peers = {peer: attempt(peer, instance, task, time_limit) for peer in PEERS_BY_TASK[task]}
    # Where no peer has a finite gap, any finite gap has caught up.
    gap = min(instance.recorded_gaps, default=sys.float_info.max)
    is_open = gap > CERTIFIED_LOG10_GAP and all(one.seconds is None for one in peers.values())
    return Contest(instance.name, ours, peers, gap if is_open and task == "evidence" else None)


def times_by_solver(contests: list[Contest]) -> dict[str, list[float | None]]:
    return {
        solver: [contest.certified_seconds[solver] for contest in contests]
        for solver in contests[0].certified_seconds
    }


def count_within(times: Iterable[float | None], limit: float) -> int:
    return sum(seconds is not None and seconds <= limit for seconds in times)


def print_networks(contests: list[Contest], task: str) -> None:
    headings = ["Network", *(f"{solver} (s)" for solver in contests[0].certified_seconds)]
    headings += ["Our last gap", "First update (ms)", "Caught up (s)"]
    rows = [
        [
            contest.name,
            *contest.certified_seconds.values(),
            contest.ours.points[-1].gap,
            1000 * contest.ours.points[0].seconds,
            contest.caught_up_seconds,
        ]
        for contest in contests
    ]
    # Gaps are on record only for P(evidence).
    width = len(headings) - (task != "evidence")
    print_table(headings[:width], [row[:width] for row in rows])


def print_counts(contests: list[Contest], time_limit: float) -> None:
    limits = sorted({min(1.0, time_limit), time_limit})
    print_table(
        [f"Certified, of {len(contests)}", *(f"In {limit:g} s" for limit in limits)],
        [
            [solver, *(count_within(times, limit) for limit in limits)]
            for solver, times in times_by_solver(contests).items()
        ],
    )


def comparisons(contests: list[Contest], time_limit: float) -> Iterable[tuple[str, object]]:
    for peer in contests[0].peers:
        ratios = [
            seconds / (contest.ours.certified_seconds or time_limit)
            for contest in contests
            if (seconds := contest.peers[peer].seconds) is not None
        ]
        measure = f"Speed-up over {peer} on the {len(ratios)} that it finishes, geometric mean"
        yield measure, geometric_mean(ratios)
    if times := [one.caught_up_seconds for one in contests if one.gap_to_catch is not None]:
        measure = f"Caught up within 1 s, of the {len(times)} that no peer certifies"
        yield measure, count_within(times, 1.0)
        yield "Slowest to catch up (s)", "never" if None in times else max(filter(None, times))


def print_summary(contests: list[Contest], time_limit: float) -> None:
    firsts = [1000 * contest.ours.points[0].seconds for contest in contests]
    overrun = max(contest.ours.wall_seconds for contest in contests) - time_limit
    outcomes = [one.outcome for contest in contests for one in contest.peers.values()]
    print_table(
        ["Measure", "Value"],
        [
            *comparisons(contests, time_limit),
            ("First update, median (ms)", statistics.median(firsts)),
            ("First update, worst (ms)", max(firsts)),
            ("Worst overrun of the time limit (s)", max(overrun, 0.0)),
            ("Faulty runs of ours", sum(bool(contest.ours.faults) for contest in contests)),
            ("Wrong answers from peers", outcomes.count("wrong answer")),
        ],
    )


def draw(contests: list[Contest], options: argparse.Namespace) -> None:
    ending, time_limit = f"{options.task}.{options.plot_format}", options.time_limit
    traces = {contest.name: contest.ours for contest in contests}
    draw_gaps(traces, options.task, time_limit, options.plots / f"gap-{ending}")
    draw_certified(times_by_solver(contests), time_limit, options.plots / f"certified-{ending}")


def main() -> None:
    parser = make_parser(__doc__, time_limit=10.0)
    parser.add_argument("--task", choices=list(PEERS_BY_TASK), default="evidence")
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="where to draw the plots")
    parser.add_argument("--plot-format", choices=["svg", "png"], default="svg")
    options = parser.parse_args()
    if options.task == "evidence" and importlib.util.find_spec("cotengrust") is None:
        parser.error("cotengra plans slowly without cotengrust. Install the `benchmark` extra.")
    instances, contests = read_suite(options.suites, options.task, options.only), []
    with warm_client() as client:
        for instance in instances:
            contests.append(
                last := hold_contest(client, instance, options.task, options.time_limit)
            )
            save_results(f"hard-{options.task}", contests)
            outcomes = (f"| {peer}: {one.outcome}" for peer, one in last.peers.items())
            print_progress(last.name, *last.certified_seconds.values(), *outcomes)
    print_networks(contests, options.task)
    print_counts(contests, options.time_limit)
    print_summary(contests, options.time_limit)
    if options.plots:
        draw(contests, options)
    exit_if_faulty(fault for contest in contests for fault in contest.ours.faults)


if __name__ == "__main__":
    main()
