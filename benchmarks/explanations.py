"""Time Peakbound and toulbar2 on the most probable explanation, each with two cores.

toulbar2 runs HBFS with VAC on one core and VNS on the other, and is credited with the better.
Its proofs are of optimality; ours are that no state is more than 1% more probable.
"""

import math
from dataclasses import dataclass

from arguments import make_parser
from peakbound import Client
from peers.search import Search, search
from reporting import exit_if_faulty, geometric_mean, print_progress, print_table, save_results
from suites import SAME_VALUE, Instance, read_suite
from timing import Trace, run_explanation, warm_client


@dataclass(frozen=True)
class Contest:
    name: str
    best_known: float
    ours: Trace
    theirs: Search

    @property
    def values(self) -> tuple[float, float]:
        """Ours, then toulbar2's."""
        final = self.theirs.final
        return self.ours.points[-1].log10_lower, final.log10_value if final else -math.inf

    @property
    def seconds_to_their_value(self) -> tuple[float | None, float | None]:
        if (final := self.theirs.final) is None:
            return None, None
        return self.ours.seconds_to_value(final.log10_value), final.seconds

    @property
    def proved_seconds(self) -> tuple[float | None, float | None]:
        return self.ours.certified_seconds, self.theirs.proved_seconds

    @property
    def first_state_seconds(self) -> tuple[float | None, float | None]:
        ours = self.ours.seconds_until(lambda point: point.log10_lower > -math.inf)
        return ours, self.theirs.solutions[0].seconds if self.theirs.solutions else None


def hold_contest(client: Client, instance: Instance, time_limit: float) -> Contest:
    theirs, best_known = search(instance, time_limit), instance.truth[0]
    goal = max([best_known, *(solution.log10_value for solution in theirs.solutions)])
    return Contest(
        instance.name, best_known, run_explanation(client, instance, time_limit, goal), theirs
    )


def print_networks(contests: list[Contest]) -> None:
    headings = ["Network", "Best known (log10)", "Ours", "toulbar2's"]
    headings += ["We reach its value (s)", "It does (s)", "We prove (s)", "It proves (s)"]
    print_table(
        [*headings, "Our first state (s)"],
        [
            [
                contest.name,
                *(f"{value:.4f}" for value in (contest.best_known, *contest.values)),
                *contest.seconds_to_their_value,
                *contest.proved_seconds,
                contest.first_state_seconds[0],
            ]
            for contest in contests
        ],
    )


def tally(contests: list[Contest], side: int) -> list[object]:
    leads = [contest.values[side] - contest.best_known for contest in contests]
    firsts = [contest.first_state_seconds[side] for contest in contests]
    return [
        sum(lead >= -SAME_VALUE for lead in leads),
        sum(contest.proved_seconds[side] is not None for contest in contests),
        sum(lead > SAME_VALUE for lead in leads),
        "never" if None in firsts else max(filter(None, firsts)),
    ]


def print_summary(contests: list[Contest], time_limit: float) -> None:
    headings = ["Best known reached", "Proved", "New best values", "Slowest first state (s)"]
    print_table(
        [f"Of {len(contests)}", *headings],
        [["Peakbound", *tally(contests, 0)], ["toulbar2", *tally(contests, 1)]],
    )
    pairs = [contest.seconds_to_their_value for contest in contests if contest.theirs.final]
    speed_up = geometric_mean(theirs / (ours or time_limit) for ours, theirs in pairs if theirs)
    print_table(
        ["Measure", "Value"],
        [
            (f"Speed-up to toulbar2's final value on {len(pairs)}, geometric mean", speed_up),
            ("Never reached, and counted at the time limit", sum(not ours for ours, _ in pairs)),
            *(
                (f"New best value for {contest.name} (log10)", f"{contest.values[0]:.6f}")
                for contest in contests
                if contest.values[0] > contest.best_known + SAME_VALUE
            ),
            ("Faulty runs of ours", sum(bool(contest.ours.faults) for contest in contests)),
        ],
    )


def main() -> None:
    options = make_parser(__doc__, time_limit=10.0).parse_args()
    instances, contests = read_suite(options.suites, "mpe", options.only), []
    with warm_client() as client:
        for instance in instances:
            contests.append(last := hold_contest(client, instance, options.time_limit))
            save_results("explanations", contests)
            print_progress(last.name, *last.seconds_to_their_value)
    print_networks(contests)
    print_summary(contests, options.time_limit)
    exit_if_faulty(fault for contest in contests for fault in contest.ours.faults)


if __name__ == "__main__":
    main()
