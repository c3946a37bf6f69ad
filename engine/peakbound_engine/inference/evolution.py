"""A genetic algorithm over complete states, whose operators are small exact solves.

Crossover finds the best state that takes each variable's value from one of its parents. Mutation
frees some variables, which are either connected or likely to be wrong, and finds their best values
given the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.compilation import allocating_kernel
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
from peakbound_engine.inference.problem import Problem
from peakbound_engine.inference.repair import repair
from peakbound_engine.inference.subproblems import solve_within, span_of, sum_given

POPULATION = 8
_SHORTEST_REACH = 4
# The chance that a generation starts from a fresh sample, and that a mutation forces a
# variable out of its state.
_NEWCOMER_CHANCE, _KICK_CHANCE = 0.1, 0.5


class Island(NamedTuple):
    """A population, best first. Fitness is log weight, with a large fine in place of each zero."""

    members: tuple[Integers, ...] = ()
    fitnesses: tuple[float, ...] = ()
    # How many variables each kind of mutation can free, and still be cheap to solve.
    reaches: tuple[float, float] | None = None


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

    def __init__(self, problem: Problem, island: Island, posteriors: Floats, seed: int) -> None:
        graph = problem.graph
        # With a fine that outweighs all else, repairing a zero is just another improvement.
        fine = -2 * total_magnitude(graph) - 1
        self._problem, self._is_mixed = problem, problem.is_mixed
        self._graph = graph._replace(log_values=np.maximum(graph.log_values, fine))
        self._holders = find_holders(graph)
        self._random = np.random.default_rng(seed)
        self._members, self._fitnesses = list(island.members), list(island.fitnesses)
        self._reaches = list(island.reaches or (48.0, len(graph.sizes) / 2))
        self._log_posteriors = np.log(posteriors + 1e-300)

    def island(self) -> Island:
        ranking = np.argsort(self._fitnesses)[::-1]
        members = tuple(self._members[index] for index in ranking)
        fitnesses = tuple(self._fitnesses[index] for index in ranking)
        return Island(members, fitnesses, (self._reaches[0], self._reaches[1]))

    def _fitness(self, states: Integers) -> float:
        """Where only some variables are maximised, it is their states' mass, if that is cheap."""
        log_weight = log_weight_of(self._graph, states)[0]
        solved = (
            sum_given(self._problem, span_of(self._graph, [states])) if self._is_mixed else None
        )
        self._is_mixed = solved is not None
        return log_weight if solved is None else max(log_weight, solved.log_total)

    def admit(self, states: Integers) -> None:
        """A newcomer competes with the member most like it, which keeps the niches apart."""
        fitness, genes = self._fitness(states), self._problem.maximised | self._problem.is_sum
        distances = [int((member != states)[genes].sum()) for member in self._members]
        if len(self._members) < POPULATION and 0 not in distances:
            self._members.append(states)
            self._fitnesses.append(fitness)
        elif fitness >= self._fitnesses[nearest := int(np.argmin(distances))]:
            self._members[nearest], self._fitnesses[nearest] = states, fitness

    def _best_states(self, scores: Floats) -> Integers:
        starts = self._graph.state_starts[:-1]
        is_best = scores == np.repeat(np.maximum.reduceat(scores, starts), self._graph.sizes)
        states: Integers = np.maximum.reduceat(is_best * np.arange(len(scores)), starts) - starts
        return states

    def _sample(self) -> Integers:
        """Draw each variable, sharpened towards its likeliest state. The surest go first."""
        preferences = 3 * self._log_posteriors + self._random.gumbel(size=len(self._log_posteriors))
        sureness = np.exp(np.maximum.reduceat(self._log_posteriors, self._graph.state_starts[:-1]))
        taken = repair(self._problem.graph, self._holders, preferences, sureness)
        return self._best_states(preferences if taken is None else taken.astype(np.float64))

    def _best_within(self, allowed: Flags) -> Integers | None:
        """The best complete state; or, half the time in marginal MAP, each target's likeliest."""
        if self._is_mixed and self._random.random() < 0.5:
            solved = sum_given(self._problem, allowed)
            if solved is not None and solved.log_total > -math.inf:
                return self._best_states(solved.scores)
        solved = solve_within(self._graph, allowed, True)
        return None if solved is None else self._best_states(solved.scores)

    def _nearby(self, states: Integers, count: int) -> Flags:
        """Variables around a table that is doing badly."""
        regrets = _regrets(self._graph, states)[1:]
        chances = np.cumsum(regrets + np.median(regrets) / 4 + 1e-9)
        table = 1 + int(np.searchsorted(chances, self._random.random() * chances[-1]))
        seed = int(self._random.integers(2**32))
        return _grow_neighbourhood(self._graph, self._holders, table, count, seed)

    def _doubtful(self, states: Integers, count: int) -> Flags:
        """Variables with a likely other state. One with few neighbours is cheap to free."""
        others = np.where(span_of(self._graph, [states]), -np.inf, self._log_posteriors)
        doubts = np.maximum.reduceat(others, self._graph.state_starts[:-1]).clip(-12.0)
        noise = self._random.gumbel(size=len(states))
        scores = (
            0.5 * doubts
            + noise
            - self._random.uniform(0, 8) * np.log(np.diff(self._holders.starts))
        )
        is_free: Flags = scores >= np.partition(scores, -count)[-count]
        return is_free

    def _mutate(self, states: Integers, kicks: bool = False) -> Integers:
        """Free as many variables as is affordable, and find their best states."""
        graph, kind = self._graph, int(self._random.integers(2))
        count = min(math.ceil(self._reaches[kind]), len(states))
        is_free = (self._nearby, self._doubtful)[kind](states, count)
        allowed = np.repeat(is_free, graph.sizes) | span_of(graph, [states])
        if kicks:
            variable = self._random.choice(np.flatnonzero(is_free))
            allowed[graph.state_starts[variable] + states[variable]] = False
        better = self._best_within(allowed)
        # Steps are finer near either end, where one variable more makes the most difference.
        change = max(0.25 * min(count, len(states) - count), 1.0)
        self._reaches[kind] = max(
            count + (-change if better is None else change / 2), _SHORTEST_REACH
        )
        return states if better is None else better

    def _cross(self, first: Integers, second: Integers) -> Integers:
        child = self._best_within(span_of(self._graph, [first, second]))
        return first if child is None else child

    def breed(self) -> None:
        """One generation: mutate a member or a newcomer, cross it with another, let it compete."""
        random, count = self._random, len(self._members)
        if not count or random.random() < _NEWCOMER_CHANCE:
            child = self._mutate(self._sample())
        else:
            # The better of two, so that effort leans to the best without starving the rest.
            parent = self._members[
                max(random.integers(count, size=2), key=self._fitnesses.__getitem__)
            ]
            child = self._mutate(parent)
            if random.random() < _KICK_CHANCE and np.array_equal(child, parent):
                child = self._mutate(self._mutate(parent, kicks=True))
        self.admit(child)
        if count > 1:
            self.admit(self._cross(child, self._members[random.integers(count)]))
