"""Splits each bucket into mini-buckets whose tables stay small.

A variable's *bucket* is all that still holds it when its turn to be eliminated comes. Eliminating
it from each mini-bucket separately gives an upper bound on the true result, by Hoelder's
inequality. Each mini-bucket sends its result, a *message*, to the bucket of its next variable.

Variables are numbered by their turn here. One more, the root, has one state and goes last.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers, starts_of
from peakbound_engine.inference.graph import Graph

# A hub's bucket may have thousands of mini-buckets, too many to compare in pairs.
_MOST_COMPARED = 24
_BYTES_PER_CONTEXT_MEMBER = 64


class TooWideError(Exception):
    """No sweep along this order fits in memory."""


class Buckets(NamedTuple):
    # The problem's tables, then one message for each mini-bucket. The last is the bound itself.
    functions: Graph
    first_message: int
    mini_starts: Integers  # By variable.
    member_starts: Integers  # By mini-bucket: the functions that it multiplies.
    members: Integers
    # By variable. It is exact if neither its bucket nor any that feeds it was split.
    exact: Flags
    maximised: Flags


class Matchings(NamedTuple):
    """Groups of mini-buckets of one bucket, and the variables on which tuning makes them agree."""

    starts: Integers  # By variable.
    mini_starts: Integers  # By matching.
    minis: Integers
    scopes: Graph


class _Mini(NamedTuple):
    scope: set[int]
    members: list[int]


def _runs(lists: Sequence[Sequence[int]]) -> tuple[Integers, Integers]:
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    return starts_of(lengths), np.fromiter(itertools.chain.from_iterable(lists), np.int64)


class Partition:
    """The mini-buckets for one order, each with at most 2^bits entries unless a table has more."""

    def __init__(self, graph: Graph, order: Integers, bits: float, byte_limit: int) -> None:
        """Raises TooWideError if the contexts alone would not fit `byte_limit`."""
        self._bytes_left = byte_limit
        self._graph, self._bits = graph, bits + 1e-9
        self.order = order
        self._sizes: list[int] = [*graph.sizes[order].tolist(), 1]
        self._log_sizes = [math.log2(size) for size in self._sizes]
        self._root = len(order)
        turns = np.argsort(order)[graph.scopes].tolist()
        self._scopes = [turns[a:b] for a, b in itertools.pairwise(graph.scope_starts.tolist())]
        self._first_message = len(self._scopes)
        self._minis: list[list[_Mini]] = []
        # By variable: the later ones that its exact message would depend on, and the first of them.
        self.contexts: list[set[int]] = [set() for _ in self._sizes]
        self.parents: list[int] = []
        self.exact = [True] * self._root + [False]
        self._eliminate_all()

    def _eliminate_all(self) -> None:
        waiting: list[list[int]] = [[] for _ in self._sizes]
        for function, scope in enumerate(self._scopes):
            first = min(scope, default=self._root)
            waiting[first].append(function)
            self.contexts[first].update(scope)
        for variable, functions in enumerate(waiting):
            minis = self._split(variable, functions)
            self._minis.append(minis)
            for mini in minis:
                scope = sorted(mini.scope)[1:]
                if variable < self._root:
                    waiting[scope[0] if scope else self._root].append(len(self._scopes))
                self._scopes.append(scope)
            context = self.contexts[variable]
            context.discard(variable)
            self._bytes_left -= _BYTES_PER_CONTEXT_MEMBER * len(context)
            if self._bytes_left < 0:
                raise TooWideError
            parent = min(context, default=self._root)
            self.parents.append(parent)
            self.contexts[parent] |= context
            self.exact[variable] &= len(minis) == 1
            self.exact[parent] &= self.exact[variable]

    def _bits_of(self, scope: Sequence[int] | set[int]) -> float:
        return sum(map(self._log_sizes.__getitem__, scope))

    def _split(self, variable: int, functions: list[int]) -> list[_Mini]:
        """Largest first, each function joins the mini-bucket that it enlarges least."""
        whole = {variable}.union(*(self._scopes[function] for function in functions))
        if self._bits_of(whole) <= self._bits:
            return [_Mini(whole, functions)]
        minis: list[_Mini] = []
        for function in sorted(
            functions, key=lambda function: -self._bits_of(self._scopes[function])
        ):
            scope, chosen, least = set(self._scopes[function]), None, math.inf
            for mini in minis[-_MOST_COMPARED:]:
                growth = self._bits_of(scope - mini.scope)
                if growth < least and (
                    not growth or growth + self._bits_of(mini.scope) <= self._bits
                ):
                    chosen, least = mini, growth
            if chosen is None:
                minis.append(_Mini(scope, [function]))
            else:
                chosen.scope.update(scope)
                chosen.members.append(function)
        return minis

    def entry_counts(self) -> Floats:
        """How many entries each mini-bucket's table has."""
        return np.exp2([self._bits_of(mini.scope) for minis in self._minis for mini in minis])

    def _graph_of(self, scopes: Sequence[Sequence[int]], has_values: Sequence[bool]) -> Graph:
        sizes = np.array(self._sizes)
        counts = [math.prod(map(self._sizes.__getitem__, scope)) for scope in scopes]
        value_starts = starts_of(np.array(counts, np.int64) * np.array(has_values, np.int64))
        return Graph(
            sizes, starts_of(sizes), *_runs(scopes), value_starts, np.zeros(value_starts[-1])
        )

    def buckets(self, maximised: Flags) -> Buckets:
        functions = self._graph_of(self._scopes, [True] * len(self._scopes))
        functions.log_values[: len(self._graph.log_values)] = self._graph.log_values
        return Buckets(
            functions,
            self._first_message,
            starts_of(np.array([len(minis) for minis in self._minis])),
            *_runs([mini.members for minis in self._minis for mini in minis]),
            np.array(self.exact),
            np.append(maximised[self.order], False),
        )

    def shifts(self) -> Graph:
        """A table of zeros over each mini-bucket's scope; an empty one where a bucket is whole."""
        scopes = [sorted(mini.scope) for minis in self._minis for mini in minis]
        return self._graph_of(scopes, [len(minis) > 1 for minis in self._minis for _ in minis])

    def matchings(self) -> Matchings:
        """All of a bucket agree on what they all hold, and pairs that share more agree on that."""
        counts, groups, scopes, first = [], list[list[int]](), list[list[int]](), 0
        for minis in self._minis:
            before = len(groups)
            if len(minis) > 1:
                common = set.intersection(*(mini.scope for mini in minis))
                for index in range(1, len(minis)):
                    earlier = range(max(0, index - _MOST_COMPARED), index)
                    shared = {other: minis[index].scope & minis[other].scope for other in earlier}
                    partner = max(
                        shared, key={other: len(shared[other]) for other in shared}.__getitem__
                    )
                    if shared[partner] != common:
                        groups.append([first + partner, first + index])
                        scopes.append(sorted(shared[partner]))
                groups.append(list(range(first, first + len(minis))))
                scopes.append(sorted(common))
            counts.append(len(groups) - before)
            first += len(minis)
        scope_graph = self._graph_of(scopes, [True] * len(scopes))
        return Matchings(starts_of(np.array(counts)), *_runs(groups), scope_graph)
