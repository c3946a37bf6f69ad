"""Runs a query through the client, and records how its bounds moved."""

import gc
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import peakbound
from arguments import WORKER_COUNT
from checking import consistency_faults, reference_faults, total_of
from peakbound import Client, Update
from suites import SAME_VALUE, Instance

# Just inside both meanings of "certified", so that a run ends as soon as it is.
TOLERANCE = 0.0099
CERTIFIED_LOG10_GAP = math.log10(1.01)
CERTIFIED_WIDTH = 0.01
_MOST_FAULTS = 5


class Point(NamedTuple):
    """`gap` is the widest posterior interval, or for other tasks log10 of upper / lower."""

    seconds: float
    gap: float
    log10_lower: float

    @classmethod
    def of(cls, update: Update) -> Self:
        total, marginals = total_of(update), update.marginals
        if marginals is not None:
            gap = float((marginals.upper - marginals.lower).max())
        else:
            assert total is not None
            gap = total.upper - total.lower
        return cls(update.elapsed_seconds, gap, total.lower if total else -math.inf)


def certified_gap(task: str) -> float:
    return CERTIFIED_WIDTH if task == "marginals" else CERTIFIED_LOG10_GAP


@dataclass(frozen=True)
class Trace:
    task: str
    points: list[Point]
    # By the caller's clock. Points go by the query's own.
    wall_seconds: float
    faults: list[str]

    def seconds_until(self, holds: Callable[[Point], bool]) -> float | None:
        """A faulty run achieves nothing."""
        times = (point.seconds for point in self.points if holds(point))
        return None if self.faults else next(times, None)

    def seconds_to_gap(self, gap: float) -> float | None:
        return self.seconds_until(lambda point: point.gap <= gap)

    def seconds_to_value(self, log10_value: float) -> float | None:
        return self.seconds_until(lambda point: point.log10_lower >= log10_value - SAME_VALUE)

    @property
    def certified_seconds(self) -> float | None:
        return self.seconds_to_gap(certified_gap(self.task))


def point_at(points: Sequence[Point], seconds: float) -> Point:
    """The newest point by then, or the first if there was none yet."""
    return max((point for point in points if point.seconds <= seconds), default=points[0])


def warm_client(address: str | None = None) -> Client:
    """A client whose imports and threads are paid for, as the peers' are before their clocks."""
    client = peakbound.connect(address, workers=None if address else WORKER_COUNT)
    example = peakbound.load_example("skewed-200-4-0.5-1")
    client.query(example.network, evidence=example.evidence, time_limit=0.3)
    return client


def run_instance(
    client: Client,
    instance: Instance,
    task: str,
    time_limit: float,
    tolerance: float = TOLERANCE,
    is_enough: Callable[[Point], bool] | None = None,
    seed: int = 0,
) -> tuple[Trace, Update]:
    """Time one query on a freshly loaded network. Checks wait until it has ended."""
    network, evidence = instance.load()
    gc.collect()
    updates, started = [], time.perf_counter()
    with client.stream(
        network, task=task, evidence=evidence, time_limit=time_limit, tolerance=tolerance, seed=seed
    ) as stream:
        for update in stream:
            updates.append(update)
            if is_enough and is_enough(Point.of(update)):
                stream.cancel()
    wall_seconds, last = time.perf_counter() - started, updates[-1]
    faults = [*consistency_faults(updates), *reference_faults(instance, network, evidence, last)]
    named_faults = [f"{instance.name}: {fault}" for fault in faults[:_MOST_FAULTS]]
    return Trace(task, list(map(Point.of, updates)), wall_seconds, named_faults), last


def run_explanation(
    client: Client, instance: Instance, time_limit: float, goal: float, wants_proof: bool = True
) -> Trace:
    """A certified explanation may still be 1% short of `goal`, so the run waits for both."""

    def is_enough(point: Point) -> bool:
        is_proved = point.gap <= CERTIFIED_LOG10_GAP
        return point.log10_lower >= goal - SAME_VALUE and (is_proved or not wants_proof)

    return run_instance(client, instance, "mpe", time_limit, SAME_VALUE, is_enough)[0]
