"""Runs toulbar2's two methods side by side, one on each core, and weighs their solutions."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from factors import fixed_states, log10_weight
from peers.process import PeerProcess
from reporting import print_progress
from suites import SAME_VALUE, Instance

_METHODS = ("HBFS", "VNS")
_PROOF = "Optimum:"


class Solution(NamedTuple):
    seconds: float
    log10_value: float
    method: str


@dataclass(frozen=True)
class Search:
    """What both methods found, in the order of time."""

    solutions: list[Solution]
    proved_seconds: float | None

    @property
    def final(self) -> Solution | None:
        """The first solution that is as good as any."""
        best = max((solution.log10_value for solution in self.solutions), default=0.0)
        return next((one for one in self.solutions if one.log10_value >= best - SAME_VALUE), None)


def _listen(everyone: list[PeerProcess], process: PeerProcess) -> list[tuple[float, str]]:
    lines = []
    for seconds, line in process.lines():
        lines.append((seconds, line))
        if line.startswith(_PROOF):
            for other in everyone:
                other.stop()
    if error := process.last_error():
        print_progress("toulbar2 complained:", error)
    return lines


def _transcripts(instance: Instance, time_limit: float) -> list[list[tuple[float, str]]]:
    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(len(_METHODS)))
        processes = [
            stack.enter_context(PeerProcess("cost_network", instance, method, time_limit))
            for method in _METHODS
        ]
        for process in processes:
            process.wait_until_ready()
        return list(threads.map(partial(_listen, processes), processes))


def search(instance: Instance, time_limit: float) -> Search:
    network, evidence = instance.load()
    fixed = fixed_states(network, evidence)
    free = [variable for variable in range(len(network.sizes)) if variable not in fixed]
    solutions, proofs = [], []
    for method, lines in zip(_METHODS, _transcripts(instance, time_limit), strict=True):
        for seconds, line in lines:
            words = line.split()
            if line.startswith(_PROOF):
                proofs.append(seconds)
            elif line.endswith("\n") and len(words) == len(free) and "".join(words).isdigit():
                states = fixed | dict(zip(free, map(int, words), strict=True))
                solutions.append(Solution(seconds, log10_weight(network, states), method))
    possible = [solution for solution in solutions if solution.log10_value > -float("inf")]
    return Search(sorted(possible), min(proofs, default=None))
