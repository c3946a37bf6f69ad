"""Show what each method contributes, by switching it off.

In a mean time, a failure counts as the time limit. So a slowdown is at least what is shown.
"""

from collections.abc import Iterable, Mapping

from arguments import make_parser
from peakbound import Client
from reporting import exit_if_faulty, geometric_mean, print_progress, print_table, save_results
from suites import Instance, read_suite
from switches import SWITCHES, Switch, switched
from timing import Trace, run_explanation, run_instance, warm_client


def run_switched(
    client: Client, instance: Instance, task: str, time_limit: float, switch: Switch
) -> Trace:
    with switched(switch):
        if task == "mpe":
            goal = instance.truth[0]
            return run_explanation(client, instance, time_limit, goal, switch.can_prove)
        return run_instance(client, instance, task, time_limit)[0]


def count_and_mean(times: Iterable[float | None], time_limit: float) -> tuple[int, float | None]:
    successes = [seconds if seconds and seconds <= time_limit else None for seconds in times]
    mean = geometric_mean(seconds or time_limit for seconds in successes)
    return len(successes) - successes.count(None), mean


def print_contributions(
    traces: Mapping[str, Mapping[str, Trace]],
    instances: list[Instance],
    task: str,
    time_limit: float,
) -> None:
    headings = ["Methods", f"Certified in {time_limit:g} s, of {len(instances)}"]
    headings += ["Time to certify, geometric mean (s)"]
    if task == "mpe":
        headings += ["Best known reached", "Time to best known, geometric mean (s)"]
    rows = []
    for method, by_network in traces.items():
        certified = (trace.certified_seconds for trace in by_network.values())
        rows.append([SWITCHES[method].label, *count_and_mean(certified, time_limit)])
        if task == "mpe":
            reached = (by_network[one.name].seconds_to_value(one.truth[0]) for one in instances)
            rows[-1] += count_and_mean(reached, time_limit)
    print_table(headings, rows)


def main() -> None:
    parser = make_parser(__doc__, time_limit=3.0)
    parser.add_argument("--task", choices=["evidence", "marginals", "mpe"], default="evidence")
    parser.add_argument("--methods", nargs="+", choices=list(SWITCHES), help="the rows to run")
    options = parser.parse_args()
    task, time_limit = options.task, options.time_limit
    suitable = [method for method, switch in SWITCHES.items() if task in switch.tasks]
    if unsuitable := [method for method in options.methods or () if method not in suitable]:
        parser.error(f"{task} has no row {unsuitable[0]!r}. Use any of: {', '.join(suitable)}.")
    instances = read_suite(options.suites, task, options.only)
    traces: dict[str, dict[str, Trace]] = {method: {} for method in options.methods or suitable}
    with warm_client() as client:
        # Network by network, so that a change in the machine's speed touches every row alike.
        for instance in instances:
            for method, by_network in traces.items():
                trace = run_switched(client, instance, task, time_limit, SWITCHES[method])
                by_network[instance.name] = trace
            save_results(f"ablation-{task}", traces)
            times = (row[instance.name].certified_seconds for row in traces.values())
            print_progress(instance.name, *times)
    print_contributions(traces, instances, task, time_limit)
    exit_if_faulty(
        f"{method}, {fault}"
        for method, by_network in traces.items()
        for trace in by_network.values()
        for fault in trace.faults
    )


if __name__ == "__main__":
    main()
