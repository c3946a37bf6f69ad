"""Checks streamed updates against each other, the tables and the reference answers."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from factors import log10_weight, numbered
from peakbound import Interval, Network, Update
from suites import Instance

_REFERENCE_ROUNDING = 1e-6


def total_of(update: Update) -> Interval | None:
    return update.log10_best or update.log10_evidence


def misses_truth(instance: Instance, lower: float, upper: float) -> bool:
    least, most = instance.truth
    return not (lower <= most + _REFERENCE_ROUNDING and upper >= least - _REFERENCE_ROUNDING)


def _ends(update: Update) -> tuple[np.ndarray, np.ndarray]:
    parts = [part for part in (total_of(update), update.marginals) if part is not None]
    return np.hstack([part.lower for part in parts]), np.hstack([part.upper for part in parts])


def consistency_faults(updates: Sequence[Update]) -> Iterator[str]:
    """What can be checked with no reference."""
    ends = [_ends(update) for update in updates]
    if not all((lower <= upper).all() for lower, upper in ends):
        yield "an interval is empty"
    for (old_lower, old_upper), (lower, upper) in itertools.pairwise(ends):
        if (lower < old_lower).any() or (upper > old_upper).any():
            yield "an interval widened"
            break


def reference_faults(
    instance: Instance, network: Network, evidence: dict[str, str], last: Update
) -> Iterator[str]:
    """Intervals that never widened all hold the truth if the last does."""
    total = total_of(last)
    if total and misses_truth(instance, total.lower, total.upper):
        yield f"[{total.lower}, {total.upper}] misses {list(instance.truth)}"
    if last.marginals is not None:
        slack = instance.marginal_slack
        for name, row in instance.marginals.items():
            pairs = zip(last.marginals[name].values(), row, strict=False)
            if not all(box.lower - slack <= truth <= box.upper + slack for box, truth in pairs):
                yield f"the posterior of variable {name} misses {row}"
    if total and last.explanations:
        value = log10_weight(network, numbered({**last.explanations[0].assignment, **evidence}))
        if abs(value - total.lower) > 10 * _REFERENCE_ROUNDING:
            yield f"the best explanation is worth {value}, not {total.lower}"
