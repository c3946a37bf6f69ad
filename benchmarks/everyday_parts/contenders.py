"""Each library behind one interface: a file gives a function from evidence to posterior arrays."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import peakbound
from everyday_parts.workloads import Evidence
from peakbound_engine.arrays import Floats

Posteriors = dict[str, Floats]
Ask = Callable[[Evidence], Posteriors]
# Given a file and the targets, of which none means all.
Opener = Callable[[Path, Sequence[str]], Ask]

# pyAgrum reads tables in single precision, and leaves their rows' sums as they are.
AGREEMENT = 1e-4
_FIRST_ANSWER_SECONDS, _MOST_FIRST_ANSWERS, _QUERY_SECONDS = 0.2, 9, 0.4


class Timed(NamedTuple):
    seconds: float
    posteriors: Posteriors


def open_peakbound(client: peakbound.Client, path: Path, targets: Sequence[str]) -> Ask:
    network = peakbound.load(path)

    def ask(evidence: Evidence) -> Posteriors:
        last = client.query(network, evidence=evidence, targets=targets, tolerance=0)
        if last.status is not peakbound.Status.EXACT or last.marginals is None:
            raise RuntimeError(f"A query on {path.stem} ended with {last.status}.")
        return last.marginals.estimates()

    return ask


def open_pyagrum(thread_count: int, path: Path, targets: Sequence[str]) -> Ask:
    import pyagrum

    network = pyagrum.loadBN(str(path))
    engine = pyagrum.LazyPropagation(network)
    engine.setNumberOfThreads(thread_count)
    if targets:
        engine.setTargets(set(targets))
    nodes = {name: network.idFromName(name) for name in targets or network.names()}

    def ask(evidence: Evidence) -> Posteriors:
        engine.setEvidence(evidence)
        engine.makeInference()
        return {name: engine.posterior(node).toarray() for name, node in nodes.items()}

    return ask


def open_pgmpy(path: Path, targets: Sequence[str]) -> Ask:
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    network = BIFReader(str(path)).get_model()
    engine = VariableElimination(network)

    def ask(evidence: Evidence) -> Posteriors:
        # One at a time: asked for together, their joint table is built first.
        return {
            name: engine.query([name], evidence, show_progress=False).values
            for name in targets or network.nodes
            if name not in evidence
        }

    return ask


PYAGRUM_SETTINGS: list[Opener] = [partial(open_pyagrum, count) for count in (1, 2)]


def timed(ask: Ask, evidence: Evidence) -> Timed:
    started = time.perf_counter()
    posteriors = ask(evidence)
    return Timed(time.perf_counter() - started, posteriors)


def measure(
    opener: Opener,
    path: Path,
    targets: Sequence[str],
    queries: Sequence[Evidence],
    warm_up: Sequence[Evidence] = (),
    seconds: float = _QUERY_SECONDS,
) -> Iterator[list[Timed]]:
    """Yields the median from the file to the first query's answer, then the other queries.

    Quick answers are yielded together, since a pause to send each would cool the caches.
    """
    times: list[float] = []
    while sum(times) < _FIRST_ANSWER_SECONDS and len(times) < _MOST_FIRST_ANSWERS:
        started = time.perf_counter()
        ask = opener(path, targets)
        posteriors = ask(queries[0])
        times.append(time.perf_counter() - started)
    yield [Timed(statistics.median(times), posteriors)]
    _ask_for(_QUERY_SECONDS, ask, warm_up)
    yield _ask_for(seconds, ask, queries[1:])


def _ask_for(seconds: float, ask: Ask, queries: Sequence[Evidence]) -> list[Timed]:
    answers, deadline = [], time.perf_counter() + seconds
    for evidence in queries:
        answers.append(timed(ask, evidence))
        if time.perf_counter() > deadline:
            break
    return answers


def mean_seconds(answers: Sequence[Timed]) -> float:
    return statistics.fmean(answer.seconds for answer in answers)


def checked_difference(ours: Sequence[Posteriors], theirs: Sequence[Timed]) -> float:
    """The largest difference in the answers that both gave. Raises if they disagree."""
    differences = [
        np.abs(mine[name] - values).max()
        for mine, other in zip(ours, theirs, strict=False)
        for name, values in other.posteriors.items()
    ]
    if not (largest := float(np.max(differences, initial=0.0))) <= AGREEMENT:
        raise RuntimeError(f"The answers differ by {largest:.2g}.")
    return largest
