"""A genetic algorithm over complete states, whose operators are small exact solves.

Crossover finds the best state that takes each variable's value from one of its parents. Mutation
frees a connected neighbourhood and finds its best values given the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.compilation import allocating_kernel
from peakbound_engine.inference.contract.contraction import Contraction, Slice, lay_out
from peakbound_engine.inference.graph import (
    Graph,
    Holders,
    entry_at,
    find_holders,
    log_weight_of,
    scope_of,
    table_count,
    tables_holding,
    total_magnitude,
    values_of,
)
from peakbound_engine.inference.logarithms import largest
from peakbound_engine.inference.plan.anneal import price
from peakbound_engine.inference.plan.order import min_fill_order
from peakbound_engine.inference.plan.tree import pair_by_order, try_to_grow
from peakbound_engine.inference.reduce.rewrite import Renaming, restrict

POPULATION = 8
# An operator may cost this much: about what setting it up does.
OPERATOR_COST = 1e6
_SMALLEST_NEIGHBOURHOOD = 4


class Island(NamedTuple):
    """A population, best first. Fitness is log weight, with a large fine in place of each zero."""

    members: tuple[Integers, ...] = ()
    fitnesses: tuple[float, ...] = ()
    neighbourhood: float = 32.0


class Solved(NamedTuple):
    """A solve over part of the states, in the numbering of the restricted graph."""

    result: Slice
    renaming: Renaming
    rounding: float


def solve_within(graph: Graph, allowed: Flags, maximises: bool, cost_limit: float) -> Solved | None:
    """The exact sum or maximum over the allowed states, unless that costs too much."""
    small, renaming, rounding = restrict(graph, allowed)
    count, holders = len(small.sizes), find_holders(small)
    order = min_fill_order(small, np.zeros(count, np.int64), np.ones(count))
    tree = try_to_grow(small, holders, pair_by_order(small, holders, order))
    if tree is None or price(tree, small.sizes.astype(np.float64), 0.25).costs.sum() > cost_limit:
        return None
    wanted = np.full(count, not maximises)
    layout = lay_out(small, tree, np.zeros(count, np.bool_), wanted, maximises)
    return Solved(Contraction(layout).solve(np.full(count, -1)), renaming, rounding)


def span_of(graph: Graph, members: tuple[Integers, ...]) -> Flags:
    """The states that any of these complete states takes."""
    allowed = np.zeros(graph.state_starts[-1], np.bool_)
    for member in members:
        allowed[graph.state_starts[:-1] + member] = True
    return allowed


@allocating_kernel
def _regrets(graph: Graph, states: Integers) -> Floats:
    """How far below its best entry each table is."""
    regrets = np.zeros(table_count(graph))
    for table in range(len(regrets)):
        chosen = graph.log_values[entry_at(graph, table, states)]
        regrets[table] = largest(values_of(graph, table)) - chosen
    return regrets


@allocating_kernel
def _grow_neighbourhood(graph: Graph, holders: Holders, table: int, size: int, seed: int) -> Flags:
    """Connected variables around a table, taken a table at a time and mostly nearest first."""
    np.random.seed(seed)
    chosen, seen = np.zeros(len(graph.sizes), np.bool_), np.zeros(table_count(graph), np.bool_)
    waiting = np.zeros(table_count(graph), np.int64)
    waiting[0], seen[table], head, tail = table, True, 0, 1
    while head < tail and size > 0:
        pick = head + int((tail - head) * np.random.random() ** 2)
        table, waiting[pick] = waiting[pick], waiting[head]
        head += 1
        for variable in scope_of(graph, table):
            size -= not chosen[variable]
            for other in tables_holding(holders, variable)[: 0 if chosen[variable] else len(seen)]:
                if not seen[other]:
                    waiting[tail], seen[other] = other, True
                    tail += 1
            chosen[variable] = True
    return chosen


class Breeder:
    """Evolves one island."""

    def __init__(self, graph: Graph, island: Island, seed: int) -> None:
        # With a fine that outweighs all else, repairing a zero is just another improvement.
        fine = -2 * total_magnitude(graph) - 1
        self._graph = graph._replace(log_values=np.maximum(graph.log_values, fine))
        self._holders = find_holders(graph)
        self._random = np.random.default_rng(seed)
        self._members, self._fitnesses = list(island.members), list(island.fitnesses)
        self._neighbourhood = island.neighbourhood

    def island(self) -> Island:
        ranking = np.argsort(self._fitnesses)[::-1]
        members = tuple(self._members[index] for index in ranking)
        return Island(
            members, tuple(self._fitnesses[index] for index in ranking), self._neighbourhood
        )

    def admit(self, states: Integers) -> None:
        """A newcomer competes with the member most like it, which keeps the niches apart."""
        fitness = log_weight_of(self._graph, states)[0]
        distances = [int((member != states).sum()) for member in self._members]
        if len(self._members) < POPULATION and 0 not in distances:
            self._members.append(states)
            self._fitnesses.append(fitness)
        elif fitness >= self._fitnesses[nearest := int(np.argmin(distances))]:
            self._members[nearest], self._fitnesses[nearest] = states, fitness

    def sample(self, posteriors: Floats) -> Integers:
        """Draw each variable on its own, sharpened towards its likeliest state."""
        graph = self._graph
        scores = 2 * np.log(posteriors + 1e-300) + self._random.gumbel(size=len(posteriors))
        best = np.repeat(np.maximum.reduceat(scores, graph.state_starts[:-1]), graph.sizes)
        return self._states_of(scores == best)

    def _states_of(self, taken: Flags) -> Integers:
        starts = self._graph.state_starts[:-1]
        states: Integers = np.maximum.reduceat(taken * np.arange(len(taken)), starts) - starts
        return states

    def _best_within(self, allowed: Flags) -> Integers | None:
        solved = solve_within(self._graph, allowed, True, OPERATOR_COST)
        if solved is None or solved.result.peak is None:
            return None
        renaming = solved.renaming
        # The two entries at the end are for CERTAIN and IMPOSSIBLE.
        taken = np.zeros(renaming.state_starts[-1] + 2, np.bool_)
        taken[renaming.state_starts[:-1] + solved.result.peak] = taken[-2] = True
        return self._states_of(taken[renaming.states])

    def improve(self, states: Integers) -> Integers:
        """Re-solve a neighbourhood of a table that is doing badly, as large as is affordable."""
        graph = self._graph
        regrets = _regrets(graph, states)[1:]
        chances = np.cumsum(regrets + regrets.mean() / 4 + 1e-9)
        table = 1 + int(np.searchsorted(chances, self._random.random() * chances[-1]))
        size, seed = math.ceil(self._neighbourhood), int(self._random.integers(2**32))
        free = _grow_neighbourhood(graph, self._holders, table, size, seed)
        better = self._best_within(np.repeat(free, graph.sizes) | span_of(graph, (states,)))
        resized = self._neighbourhood * (0.8 if better is None else 1.05)
        self._neighbourhood = min(max(resized, _SMALLEST_NEIGHBOURHOOD), len(states))
        return states if better is None else better

    def breed(self) -> None:
        """One generation: cross two members, mutate the child, and let it compete."""
        first, second = self._random.permutation(len(self._members))[[0, -1]]
        parents = (self._members[first], self._members[second])
        child = self._best_within(span_of(self._graph, parents))
        self.admit(self.improve(parents[0] if child is None else child))
