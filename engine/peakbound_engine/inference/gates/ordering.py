"""Chooses the one order in which every gate meets its causes.

A gate's inputs commute. If all gates take them in the same order, the causes can be absorbed one
at a time into a table with an axis for each *open* gate: one that has met some of its causes but
not all. The width is then the number of open gates, however many parents they have.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from peakbound_engine.arrays import Integers

# Looking further ahead costs time and no longer changes whether an exact answer is in reach.
_MOST_GATES_COMPARED = 32


class _Front:
    """The open gates and the causes still to come. A set of gates is the bits of an integer."""

    def __init__(self, families: Sequence[Integers]) -> None:
        self.gates_of: dict[int, int] = defaultdict(int)
        for gate, parents in enumerate(families):
            for cause in parents.tolist():
                self.gates_of[cause] |= 1 << gate
        self.waiting = {
            gate: {cause for cause in parents.tolist() if self.gates_of[cause].bit_count() > 1}
            for gate, parents in enumerate(families)
        }
        self.met = self.closed = 0
        self.order: list[int] = []

    def absorb(self, cause: int) -> None:
        self.order.append(cause)
        self.met |= self.gates_of[cause]
        for gate in _members(self.gates_of[cause]):
            if gate in self.waiting:
                self.waiting[gate].discard(cause)

    def opened_by_closing(self, gate: int) -> tuple[int, int]:
        gates = 0
        for cause in self.waiting[gate]:
            gates |= self.gates_of[cause]
        return (gates & ~self.met).bit_count(), len(self.waiting[gate])

    def close_cheapest(self) -> None:
        gates = islice(chain(_members(self.met & ~self.closed), self.waiting), _MOST_GATES_COMPARED)
        gate = min(gates, key=self.opened_by_closing)
        causes, self.closed = self.waiting.pop(gate), self.closed | 1 << gate
        for cause in sorted(causes, key=lambda cause: self.gates_of[cause] & ~self.met):
            self.absorb(cause)


def _members(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


def rank_causes(families: Sequence[Integers], leading: Sequence[int], count: int) -> Integers:
    """Each variable's place in the order, from 1. It is 0 where no two gates share the variable.

    `leading` lists causes whose order is already fixed, by a chain that stays as it was written.
    """
    front = _Front(families)
    for cause in dict.fromkeys(leading):
        front.absorb(cause)
    while front.waiting:
        front.close_cheapest()
    ranks = np.zeros(count, np.int64)
    ranks[front.order] = np.arange(1, len(front.order) + 1)
    return ranks
